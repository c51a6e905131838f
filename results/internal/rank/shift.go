package rank

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// maxExact is the largest number of pairs for which the distribution of the Mann-Whitney count is enumerated.
const maxExact = 900

// A Shifter bounds the shift between two samples by inverting the Mann-Whitney test at the two-sided level Alpha.
type Shifter struct {
	Alpha    float64
	critical map[[2]int]int
}

// Interval bounds how far b lies above a. If the samples are too small to reach the level, it returns the widest
// interval that they give, and reached is false.
func (s *Shifter) Interval(a, b []float64) (low, high float64, reached bool) {
	sizes := [2]int{len(a), len(b)}
	trimmed, known := s.critical[sizes]
	if !known {
		if s.critical == nil {
			s.critical = map[[2]int]int{}
		}
		trimmed = critical(len(a), len(b), s.Alpha)
		s.critical[sizes] = trimmed
	}
	differences := make([]float64, 0, len(a)*len(b))
	for _, x := range a {
		for _, y := range b {
			differences = append(differences, y-x)
		}
	}
	slices.Sort(differences)
	return differences[max(trimmed, 0)], differences[len(differences)-1-max(trimmed, 0)], trimmed >= 0
}

// Needed returns how many values each of two samples needs to reach the level.
func (s *Shifter) Needed() int {
	n := 2
	for critical(n, n, s.Alpha) < 0 {
		n++
	}
	return n
}

// critical returns the largest u for which at most u of the n×m pairs are inverted with a chance of at most alpha/2,
// or -1 if there is none.
func critical(n, m int, alpha float64) int {
	if n*m > maxExact {
		// Far out the normal tail is the heavier one, so this errs towards a wider interval.
		spread := math.Sqrt(float64(n*m*(n+m+1)) / 12)
		return max(-1, int(math.Floor(float64(n*m)/2-0.5+spread*distuv.UnitNormal.Quantile(alpha/2))))
	}
	// The numbers of orderings with u inversions are the coefficients of the Gaussian binomial (n+m choose n). They
	// add up to at most 60 choose 30, which fits.
	orderings := make([]int64, n*m+1)
	orderings[0] = 1
	for i := 1; i <= n; i++ {
		for u := n * m; u >= m+i; u-- {
			orderings[u] -= orderings[u-m-i]
		}
		for u := i; u <= n*m; u++ {
			orderings[u] += orderings[u-i]
		}
	}
	var total, tail int64
	for _, count := range orderings {
		total += count
	}
	return slices.IndexFunc(orderings, func(count int64) bool {
		tail += count
		return float64(tail) > alpha/2*float64(total)
	}) - 1
}
