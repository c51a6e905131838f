package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"fibench/internal/launch"
	"fibench/results"
)

// Options say how a run finds its ranks. The zero value starts them on this host, unless the
// process was started by srun, mpiexec or the like.
type Options struct {
	// Listen and Connect are the address at which ranks that are started by hand meet.
	Listen, Connect string
	// Ranks is the number that Listen waits for, with its own, or 0 for two.
	Ranks int
	// Command begins the line that Listen prints for the other end, such as "fibench lat".
	Command string
	// Timeout is the longest silence from a peer, or 0 for 30 s.
	Timeout time.Duration
	// Stderr, if not nil, takes that line, warnings, and whatever ranks print.
	Stderr io.Writer
}

const defaultTimeout = 30 * time.Second

// A Runner launches cases and stores what they measure.
type Runner struct {
	// KeepGoing makes Measure carry on after a rank that it started was killed or fell silent.
	// It always carries on after a case that is skipped or fails in another way.
	KeepGoing bool
	// BeforeLaunch, if not nil, is called before each launch, and never while one is timed.
	BeforeLaunch func(Step)

	process *launch.Process
	timeout time.Duration
	givenUp map[string]bool // cases that were skipped or failed
	flushed time.Time
}

// A Step is a launch that is about to start.
type Step struct {
	Case        results.Case
	Done, Total int // launches, in this call of Measure
	// Left estimates the time until that call returns.
	Left time.Duration
}

// Lead meets the other ranks, if a launcher or the user started any, and calls lead in the one
// process that decides, prints and writes. In the others it serves that one until it is done.
func Lead(ctx context.Context, options Options, lead func(*Runner) error) error {
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	p, err := launch.Open(ctx, launch.Config{
		Listen: options.Listen, Connect: options.Connect, Ranks: options.Ranks, Command: options.Command,
		Timeout: options.Timeout, Stderr: options.Stderr, Version: version(),
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if !p.Leads {
		err = serve(p)
		p.Close(err)
		return cmp.Or(context.Cause(ctx), err)
	}
	if p.Member != nil {
		go func() { _ = serve(p) }() // the hub sees whatever ends it
	}
	for _, warning := range p.Warnings {
		fmt.Fprintln(cmp.Or(options.Stderr, io.Discard), "warning:", warning)
	}
	err = lead(&Runner{process: p, timeout: options.Timeout, givenUp: map[string]bool{}})
	p.Close(err)
	return err
}

func version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return build.Main.Version
	}
	return ""
}

// Jobs is as the function [Jobs], but knows how many ranks a launcher started.
func (r *Runner) Jobs(experiments ...Experiment) ([]Job, error) {
	if r.process.Fresh() {
		return Jobs(experiments...)
	}
	return expandAll(experiments, r.process.Member.Size())
}

// Hosts returns the host of each rank that a launcher or the user started, or nil if the runner
// starts its own.
func (r *Runner) Hosts() []string {
	if r.process.Fresh() {
		return nil
	}
	return r.process.Member.Hosts()
}

// A turn is one launch of a job.
type turn struct {
	job    *Job
	number int
}

// schedule lists the launches that dir lacks: the first of every job, then the second, and so
// on, each round in an order of its own that follows from the run's seed.
func (r *Runner) schedule(dir *results.Dir, jobs []Job) []turn {
	var turns, round []turn
	for i := range jobs {
		round = append(round, turn{job: &jobs[i]})
	}
	for number := 0; len(round) > 0; number++ {
		round = slices.DeleteFunc(round, func(t turn) bool { return number >= t.job.Launches })
		random := rand.New(rand.NewPCG(dir.Run().Seed, uint64(number)))
		for _, i := range random.Perm(len(round)) {
			if job := round[i].job; dir.Status(job.Case, number) != results.OK && !r.givenUp[job.String()] {
				turns = append(turns, turn{job, number})
			}
		}
	}
	return turns
}

// flushEvery bounds how stale summary.csv is when a run is killed. Each launch is on disk at once.
const flushEvery = 2 * time.Second

// Measure runs the launches of the jobs that dir does not hold as OK, interleaved in a shuffled
// order, and stores each before the next begins. So it also resumes a run, and adds launches to
// one. A case that is skipped or fails is stored as such and not tried again by this Runner; that
// is no error. The error is why the run could not go on.
func (r *Runner) Measure(ctx context.Context, dir *results.Dir, jobs []Job) error {
	if err := dir.Annotate(nil, r.process.Warnings...); err != nil {
		return err
	}
	turns := r.schedule(dir, jobs)
	var expected, covered time.Duration
	for _, t := range turns {
		expected += t.job.Estimate()
	}
	start := time.Now()
	for i, t := range turns {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		expected -= t.job.Estimate()
		if r.givenUp[t.job.String()] {
			continue
		}
		if r.BeforeLaunch != nil {
			slowness := float64(time.Since(start)+time.Second) / float64(covered+time.Second)
			r.BeforeLaunch(Step{t.job.Case, i, len(turns), time.Duration(slowness * float64(expected+t.job.Estimate()))})
		}
		if err := r.take(ctx, dir, t); err != nil {
			return err
		}
		covered += t.job.Estimate()
	}
	return nil
}

// take runs one launch and stores it.
func (r *Runner) take(ctx context.Context, dir *results.Dir, t turn) error {
	o, err := r.launch(ctx, t.job)
	if ctx.Err() != nil && err != nil {
		return context.Cause(ctx)
	}
	m := o.measurement(t, err)
	if m.Status != results.OK {
		r.givenUp[t.job.String()] = true
	}
	if err := errors.Join(dir.Annotate(o.testbeds()), dir.Append(m)); err != nil {
		return err
	}
	if time.Since(r.flushed) > flushEvery {
		if _, err := dir.Flush(); err != nil {
			return err
		}
		r.flushed = time.Now()
	}
	_, confined := errors.AsType[*launch.FailedError](err)
	if err == nil || isSkip(err) || confined && (r.KeepGoing || !o.silent()) || r.KeepGoing && r.process.Fresh() {
		return nil
	}
	return fmt.Errorf("%w (in %v)", err, t.job.Case)
}

// rankMemory is more than a rank takes beside its buffers.
const rankMemory = 32 << 20

func (r *Runner) launch(ctx context.Context, job *Job) (o outcome, err error) {
	if r.process.Fresh() && !affordable(int64(job.ranks)*rankMemory) {
		return o, Skip("%d ranks may need more memory than is free on this host: start fewer, or spread them with a launcher", job.ranks)
	}
	hub, err := r.process.Launch(job.ranks)
	if err != nil {
		return o, err
	}
	defer func() { err = cmp.Or(err, hub.Release()) }()
	if hub.Size() < job.ranks {
		return o, Skip("it needs %d ranks, and the launcher started %d", job.ranks, hub.Size())
	}
	if !r.process.Fresh() {
		o.notes = append(o.notes, "launches are fresh domains in the same processes")
	}
	if hub.Size() > job.ranks {
		o.notes = append(o.notes, "further ranks stood idle")
	}
	members := acrossHosts(hub.Hosts())[:job.ranks]
	body, err := json.Marshal(order{job.Case, job.options, job.budget, r.timeout, members})
	if err != nil {
		return o, err
	}
	answers, err := hub.Run(ctx, body)
	o.reports = make([]report, len(answers))
	for rank, answer := range answers {
		err = cmp.Or(err, json.Unmarshal(answer, &o.reports[rank]))
	}
	if failure, ok := errors.AsType[*launch.FailedError](err); ok && o.reports[failure.Rank].Skipped {
		err = Skip("%s", failure.Reason)
	}
	return o, err
}

// acrossHosts lists the first rank of each host, then the second of each, and so on, so that
// neighbours are on different hosts however the launcher dealt them out.
func acrossHosts(hosts []string) []int {
	ranks, places := make([]int, len(hosts)), make([]int, len(hosts))
	seen, first := map[string]int{}, map[string]int{}
	for rank, host := range hosts {
		if seen[host] == 0 {
			first[host] = rank
		}
		ranks[rank], places[rank] = rank, seen[host]
		seen[host]++
	}
	slices.SortFunc(ranks, func(a, b int) int { return cmp.Or(places[a]-places[b], first[hosts[a]]-first[hosts[b]]) })
	return ranks
}
