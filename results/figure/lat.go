package figure

import (
	"slices"

	"fibench/results"
	"fibench/results/internal/sweep"
)

func init() {
	latency := []string{"latency"}
	family := func(r *results.Row) string {
		if slices.Contains([]string{"write", "read", "atomic"}, r.Get("op")) {
			return "one-sided"
		}
		return ""
	}
	catalogue["lat"] = []spec{{
		name: "by-size", title: "Latency by message size", apart: family, together: uncluttered,
		caption: "Latency is half the round trip for sends and writes, and the whole for reads and fetching atomics.",
		x:       sweep.Size,
		panels:  []panel{{y: latency, scale: logarithmic}},
	}, {
		name: "distribution", title: "Latency distribution", apart: family, together: uncluttered,
		caption:     "The percentiles pool the samples of all launches, and none is dropped.",
		percentiles: true, at: map[string]float64{sweep.Size: 8},
		panels: []panel{{y: latency, scale: logarithmic}},
	}, {
		name: "tail", title: "Tail latency by message size", apart: family, together: uncluttered,
		caption: "A percentile is drawn only where there are enough samples for one to lie beyond it.",
		x:       sweep.Size, where: func(r *results.Row) bool { return r.P99.OK },
		panels: []panel{{y: latency, stats: []statistic{median, p99, p999}, scale: logarithmic}},
		crowded: []panel{
			{y: latency, stats: []statistic{p99}, scale: logarithmic},
			{y: latency, stats: []statistic{p999}, scale: logarithmic},
		},
	}}
}
