package sweep

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Names hands out names that are safe in a path or a LaTeX label.
type Names map[string]bool

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// Unique returns a name like the wanted one that it has not returned before.
func (taken Names) Unique(wanted string) string {
	base := unsafeInName.ReplaceAllString(strings.ToLower(wanted), "-")
	base = cmp.Or(strings.Trim(base[:min(len(base), 80)], "-"), "unnamed")
	name := base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	taken[name] = true
	return name
}
