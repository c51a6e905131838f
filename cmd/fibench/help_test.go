package main

import (
	"strings"
	"testing"
)

func TestHelpShowsFlagsAsTheyAreTyped(t *testing.T) {
	lines := [][]string{{"help", "help"}}
	for _, c := range allCommands() {
		lines = append(lines, []string{c.Name, "--help"})
	}
	for _, line := range lines {
		var help strings.Builder
		if status := run(t.Context(), line, nil, &help, &help); status != 0 {
			t.Errorf("%v: status %d", line, status)
		}
		for _, noise := range []string{"[=", "(default [", "(default false)", " string ", "--after"} {
			if strings.Contains(help.String(), noise) {
				t.Errorf("%v shows %q:\n%s", line, noise, &help)
			}
		}
	}
}
