package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"fibench/fabric"
	"fibench/internal/cli"
	"fibench/internal/reglimit"
)

// withLimit adds --limit to the command of the benchmark reg.
func withLimit(c cli.Command) cli.Command {
	c.Examples = append(slices.Clone(c.Examples), "fibench reg --limit", "fibench reg --limit --sysfs copy-of-sys")
	setup := c.Setup
	c.Setup = func(flags *pflag.FlagSet) cli.Action {
		measure := setup(flags)
		given := map[string]string{}
		flags.VisitAll(func(f *pflag.Flag) { f.Value = overheard{f.Value, f.Name, given} })
		limit := flags.Bool("limit", false, "measure nothing, but find out how much memory can be registered here without root")
		sysfs := flags.String("sysfs", "", "with --limit, read this `directory` in place of /sys, such as a copy of a compute node's")
		return func(ctx context.Context, call cli.Call) error {
			switch {
			case *limit:
				return findLimit(ctx, call, given, *sysfs, flags.Lookup("format").Value.String())
			case flags.Changed("sysfs"):
				return cli.Usagef("--sysfs has no effect on a measurement: add --limit")
			}
			return measure(ctx, call)
		}
	}
	return c
}

// overheard notes what a flag is set to.
type overheard struct {
	pflag.Value
	name  string
	given map[string]string
}

func (o overheard) Set(text string) error {
	o.given[o.name] = text
	return o.Value.Set(text)
}

func findLimit(ctx context.Context, call cli.Call, given map[string]string, sysfs, format string) error {
	config := fabric.Config{Provider: strings.ToLower(given["provider"]), Options: map[string]string{}}
	if _, err := fabric.Lookup(config.Provider); err != nil && config.Provider != "" {
		return cli.Usagef("--provider: %w", err)
	}
	for _, p := range fabric.Providers() {
		for _, option := range p.Describe().Options {
			if value, ok := given[option.Name]; ok {
				config.Options[option.Name] = value
			}
		}
	}
	for name := range given {
		if _, isOption := config.Options[name]; !isOption && name != "provider" && name != "format" {
			return cli.Usagef("--%s has no effect on --limit, which measures no time: leave one of them out", name)
		}
	}
	var modules string
	if sysfs != "" {
		var err error
		if modules, err = reglimit.Modules(sysfs); err != nil {
			return cli.Usagef("--sysfs: %w", err)
		}
	}
	ctx, stop := cli.Interruptible(ctx)
	defer stop()
	answer, err := reglimit.Find(ctx, config, modules)
	switch {
	case err != nil:
		return fmt.Errorf("finding the limit: %w", err)
	case format == "table":
		return answer.WriteText(call.Stdout)
	}
	return cli.WriteRows(call.Stdout, format, answer.Rows())
}
