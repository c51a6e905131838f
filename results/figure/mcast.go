package figure

import "fibench/results/internal/sweep"

func init() {
	const ranks = "Ranks in the group"
	small := map[string]float64{sweep.Size: 8}
	steady := []panel{{y: []string{"latency"}}, {y: []string{"loss"}, scale: linear}}
	const trip = "Latency is half a round trip of two multicasts, in a group that is ready."
	catalogue["mcast"] = []spec{{
		name: "readiness", title: "Multicast readiness by group size",
		caption: "The join event is timed from the call. First delivery and all ready are timed from the last rank's event, " +
			"and include the confirmation. Early loss is what a member misses if the sender does not wait.",
		x: "ranks", xLabel: ranks, at: small,
		panels: []panel{
			{y: []string{"join_event", "first_delivery", "all_ready"}, yLabel: "Time", scale: logarithmic},
			{y: []string{"early_loss"}, scale: linear},
		},
	}, {
		name: "steady", title: "Multicast latency and loss by group size", caption: trip,
		x: "ranks", xLabel: ranks, at: small, panels: steady,
	}, {
		name: "by-size", title: "Multicast latency and loss by message size", caption: trip, x: sweep.Size, panels: steady,
	}}
}
