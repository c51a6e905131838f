package figure

import (
	"fibench/results"
	"fibench/results/internal/sweep"
)

func init() {
	scenario := func(name string) func(*results.Row) bool {
		return func(r *results.Row) bool { return r.Get("scenario") == name }
	}
	cpu := panel{y: []string{"cpu_use"}, scale: linear}
	delivery := []panel{{y: []string{"delivery_time"}, scale: logarithmic}}
	const oneSide = "One rank has the mode under test, and its peer has manual progress."
	catalogue["progress"] = []spec{{
		name: "cost", title: "What a progress mode costs in a ping-pong",
		caption: oneSide + " Added latency is over that of manual progress in the same launch. CPU use and switches are those of the whole process.",
		x:       sweep.Size, where: scenario("pingpong"),
		panels: []panel{
			{y: []string{"latency"}, scale: logarithmic}, {y: []string{"added_latency"}, scale: linear},
			cpu, {y: []string{"context_switches"}},
		},
	}, {
		name: "overlap", title: "Overlap of a transfer with computation",
		caption: oneSide + " Overlap is 1 - (total - compute) / pure. Slowdown is that of the computation while the transfer is under way.",
		x:       sweep.Size, where: scenario("overlap"), panelBy: "side",
		panels: []panel{{y: []string{"overlap"}, scale: linear}, {y: []string{"slowdown"}, scale: linear}},
	}, {
		name: "absent", title: "Delivery to a target that makes no calls",
		caption: oneSide + " A time as long as the absence means that the transfer waited for the target.",
		x:       sweep.Size, where: scenario("absent"), panels: delivery,
	}, {
		name: "polling", title: "Delivery by the target's polling interval",
		caption: oneSide + " The target computes between polls.",
		x:       "interval_us", xLabel: "Polling interval (µs)", xScale: logarithmic, where: scenario("polling"), panels: delivery,
	}, {
		name: "idle", title: "CPU use of an idle domain", where: scenario("idle"), panels: []panel{cpu},
	}}
}
