package figure

func init() {
	latency := []string{"latency"}
	medianAndTail := []panel{
		{y: latency, yLabel: "Wake-up latency", scale: logarithmic},
		{y: latency, yLabel: "Wake-up latency", stats: []statistic{p99}, scale: logarithmic},
	}
	const (
		clock = "Latency runs from the send until the waiter has read the completion from the right queue."
		gap   = "gap_us"
	)
	one := map[string]float64{"queues": 1}
	catalogue["wait"] = []spec{{
		name: "by-queues", title: "Wake-up latency by number of queues", caption: clock + " Each event is on a random queue.",
		apart: byProvider, together: uncluttered,
		x: "queues", at: map[string]float64{gap: 200}, panels: medianAndTail,
	}, {
		name: "by-gap", title: "Wake-up latency and CPU use by idle gap", caption: clock,
		apart: byProvider, together: uncluttered,
		x: gap, xLabel: "Idle gap (µs)", xScale: logarithmic, at: one,
		panels: []panel{medianAndTail[0], {y: []string{"cpu_use"}, scale: linear}},
	}, {
		name: "against-cpu", title: "Wake-up latency against CPU cost",
		apart: byProvider, together: uncluttered,
		caption: clock + " A line joins the idle gaps of one strategy. Towards the lower left is better.",
		x:       gap, xMetric: "cpu_use", xLabel: "CPU use of the waiter (% of a core)", xScale: linear, at: one,
		panels: medianAndTail[:1],
	}}
}
