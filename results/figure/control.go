package figure

import "fibench/results"

func init() {
	for _, operation := range []struct{ name, title, things string }{
		{"insert", "Address insertion", "Addresses"}, {"register", "Registration of single pages", "Regions"},
	} {
		catalogue["control"] = append(catalogue["control"], spec{
			name: operation.name, title: operation.title + " by size of batch", apart: byProvider, together: uncluttered,
			caption: "A batch ends when the last call returns (sync), or when the last event has been read from the event queue (eq).",
			x:       "count", xLabel: operation.things + " in a batch", xScale: logarithmic,
			where: func(r *results.Row) bool { return r.Get("operation") == operation.name },
			panels: []panel{
				{y: []string{"latency"}, yLabel: "Time of a batch", scale: logarithmic},
				{y: []string{"operation_rate"}, yLabel: "Rate"},
			},
		})
	}
}
