package figure

import "fibench/results/internal/sweep"

func init() {
	rate := []panel{{y: []string{"message_rate"}}}
	small := map[string]float64{sweep.Size: 8}
	catalogue["rate"] = []spec{
		{name: "by-window", title: "Message rate by window", x: "window", xLabel: "Window (messages in flight)", at: small, panels: rate},
		{
			name: "by-ranks", title: "Message rate by ranks", caption: "The rate is the total of all pairs.",
			x: "ranks", xLabel: "Ranks (two to a pair)", at: small, asAsked: "wait", panels: rate,
		},
		{name: "by-size", title: "Message rate by message size", x: sweep.Size, panels: rate},
	}
}
