package figure

import "fibench/results/internal/sweep"

func init() {
	catalogue["bw"] = []spec{{
		name: "by-size", title: "Bandwidth by message size",
		caption: "A megabyte is a million bytes.",
		x:       sweep.Size,
		panels:  []panel{{y: []string{"bandwidth"}, scale: logarithmic}},
	}}
}
