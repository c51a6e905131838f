package figure

import "fibench/results/internal/sweep"

func init() {
	const ranks = "Ranks in the group"
	const trip = "Latency is half a round trip of two multicasts, in a group that is ready."
	small := map[string]float64{sweep.Size: 8}
	latency, loss := panel{y: []string{"latency"}}, panel{y: []string{"loss"}, yLabel: "Steady loss", scale: linear}
	catalogue["mcast"] = []spec{{
		name: "readiness", title: "Multicast readiness by group size",
		caption: "The join event is timed from the call. First delivery and all ready are timed from the last rank's event, " +
			"and include the confirmation.",
		x: "ranks", xLabel: ranks, at: small,
		panels: []panel{{y: []string{"join_event", "first_delivery", "all_ready"}, yLabel: "Time", scale: logarithmic}},
	}, {
		name: "loss", title: "Multicast loss by group size",
		caption: "Early loss is what a member misses if the sender does not wait for the group to be ready.",
		x:       "ranks", xLabel: ranks, at: small,
		panels: []panel{{y: []string{"early_loss"}, scale: linear}, loss},
	}, {
		name: "latency", title: "Multicast latency by group size", caption: trip,
		x: "ranks", xLabel: ranks, at: small, panels: []panel{latency},
	}, {
		name: "by-size", title: "Multicast latency and loss by message size", caption: trip,
		x: sweep.Size, panels: []panel{latency, loss},
	}}
}
