package importer

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A command is an invocation of a benchmark, as a shell prompt or a job script shows it.
type command struct {
	program string // in lower case
	args    []string
	looped  bool // so it may have printed several tables
}

var programPattern = regexp.MustCompile(`^(?:osu_[a-z_]+|ib_(?:send|write|read|atomic)_(?:lat|bw)|imb-[a-z0-9]+|ucx_perftest|fi_[a-z_]*(?:pingpong|bw|bw_mt))$`)

// findCommand returns none for a line that names several programs, such as a listing.
func findCommand(line string) command {
	var found command
	words := strings.Fields(line)
	for i, word := range words {
		name := strings.ToLower(path.Base(strings.Trim(word, "'\"`$();")))
		if !programPattern.MatchString(name) {
			continue
		}
		if found.program != "" && found.program != name {
			return command{}
		}
		found = command{program: name, args: words[i+1:]}
	}
	if found.program == "" {
		return found
	}
	found.looped = slices.Contains(words, "do")
	for i, arg := range found.args {
		found.args[i] = strings.Trim(arg, `'";`)
		if strings.ContainsAny(arg[:1], "|&>#;") {
			found.args = found.args[:i]
			break
		}
	}
	return found
}

// option returns the value of a short option, written as "-s 8" or "-s8".
func (c command) option(name string) string {
	for i, arg := range c.args {
		value, ok := strings.CutPrefix(arg, name)
		if ok && value == "" && i+1 < len(c.args) {
			return c.args[i+1]
		} else if ok {
			return value
		}
	}
	return ""
}

// complete tells an invocation, whose missing options had their defaults, from a mere mention of the program.
func (c command) complete() bool {
	return slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
}
