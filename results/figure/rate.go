package figure

import "fibench/results/internal/sweep"

func init() {
	rate := []panel{{y: []string{"message_rate"}}}
	small := map[string]float64{sweep.Size: 8}
	const total = "The rate is the total of all pairs."
	catalogue["rate"] = []spec{
		{name: "by-window", title: "Message rate by window", x: "window", xLabel: "Window (messages in flight)", at: small, panels: rate},
		{name: "by-pairs", title: "Message rate by pairs", caption: total, x: "pairs", at: small, panels: rate},
		{name: "by-ranks", title: "Message rate by ranks", caption: total, x: "ranks", xLabel: "Ranks (two to a pair)", at: small, panels: rate},
		{name: "by-size", title: "Message rate by message size", x: sweep.Size, panels: rate},
	}
}
