package results

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fibench/internal/units"
)

// A Filter keeps rows by the value of one column.
type Filter struct {
	column   string
	values   []string
	from, to float64 // of a range, if there are no values
	exclude  bool
}

// ParseFilter reads COLUMN=A,B to keep those values, COLUMN!=A,B to drop them, or COLUMN=FROM:TO for a range of
// numbers. Letter case does not matter, "size" stands for size_bytes, and sizes may be written as 4K.
func ParseFilter(text string) (Filter, error) {
	column, list, found := strings.Cut(text, "=")
	var f Filter
	column, f.exclude = strings.CutSuffix(strings.TrimSpace(column), "!")
	if f.column = ColumnName(column); !found || f.column == "" {
		return f, fmt.Errorf("%q is not a filter: write it as provider=shm,tcp, op!=read or size=1:4K", text)
	}
	if from, to, isRange := strings.Cut(list, ":"); isRange {
		var fromErr, toErr error
		f.from, fromErr = f.number(from)
		f.to, toErr = f.number(to)
		if fromErr == nil && toErr == nil && f.from > f.to {
			return f, fmt.Errorf("the range %q runs backwards: write %s:%s", list, to, from)
		} else if fromErr == nil && toErr == nil {
			return f, nil
		}
	}
	for value := range strings.SplitSeq(list, ",") {
		if value = strings.TrimSpace(value); strings.HasSuffix(f.column, "_bytes") && value != "" {
			size, err := units.ParseSize(value)
			if err != nil {
				return f, err
			}
			value = strconv.FormatInt(size, 10)
		}
		f.values = append(f.values, value)
	}
	return f, nil
}

// ColumnName returns the column that a user means by a name, which may be spelled as its flag is.
func ColumnName(typed string) string {
	name := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(typed)), "-", "_")
	if name == "size" || name == "sizes" {
		return "size_bytes"
	}
	return name
}

func (f Filter) number(text string) (float64, error) {
	if size, err := units.ParseSize(text); err == nil {
		return float64(size), nil
	}
	return strconv.ParseFloat(strings.TrimSpace(text), 64)
}

func (f Filter) keeps(r *Row) bool {
	cell := r.Get(f.column)
	if f.values == nil {
		v, err := strconv.ParseFloat(cell, 64)
		return (err == nil && v >= f.from && v <= f.to) != f.exclude
	}
	return slices.ContainsFunc(f.values, func(value string) bool { return strings.EqualFold(value, cell) }) != f.exclude
}

// Select returns the rows that pass every filter. If none does, the error says what there is to choose from.
func Select(rows []Row, filters ...Filter) ([]Row, error) {
	for _, f := range filters {
		if err := CheckColumn(rows, f.column); err != nil {
			return nil, err
		}
	}
	for _, f := range filters {
		var kept []Row
		present := map[string]bool{}
		for i := range rows {
			if present[rows[i].Get(f.column)] = true; f.keeps(&rows[i]) {
				kept = append(kept, rows[i])
			}
		}
		if len(kept) == 0 {
			const mostNamed = 30
			values := slices.SortedFunc(maps.Keys(present), compareCells)
			return nil, fmt.Errorf("the filter on %s leaves no row: its values are %q", f.column, values[:min(len(values), mostNamed)])
		}
		rows = kept
	}
	return rows, nil
}

// CheckColumn returns an error that lists the columns of the rows, unless name is one of them.
func CheckColumn(rows []Row, name string) error {
	columns, facts := ColumnNames(rows)
	names := appendNew(slices.Concat([]string{"tool", "benchmark"}, caseColumns), slices.Concat(columns, facts, []string{"metric", "unit", "status"})...)
	if slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("the rows have no column %q: choose from %s", name, strings.Join(names, ", "))
}
