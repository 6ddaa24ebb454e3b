// Package survey does ibsweep's jobs: a [Surveyor] has a method for each, which
// takes plain options and returns a result. It parses no flags and prints nothing.
//
// Errors name options by their flags, since they are mostly read at a terminal.
package survey

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/access"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// The deadlines of one reading, unless [Options] has another.
const (
	DefaultDeadline = 10 * time.Minute
	LocalDeadline   = 4 * time.Second // for the local host's own ports, as before a job
)

// judgingGrace is how long judging may outlast the deadline or a signal, so
// that a run which was cut short still reports what it has read.
const judgingGrace = 5 * time.Second

// Options hold for all the jobs of a [Surveyor]. The zero value reaches every
// subnet that the host has a rail on, and judges by the built-in limits.
type Options struct {
	Access

	Thresholds *health.Thresholds
	Names      target.NameMap
	// Places, from [ReadPlaces], says where devices stand, to the jobs that compare no cabling.
	Places *plan.Plan

	// Deadline bounds each reading of the fabric. What is not read by then is unknown.
	Deadline time.Duration

	// Progress, if set, follows a job. It may be called concurrently, and must be quick.
	Progress func(Progress)

	// Warn, if set, is told of trouble that does not stop a job.
	Warn func(error)
}

// Access says which fabric to talk to, and how. Adapter and Port choose one
// subnet, and Sim simulates "demo" or the fabric of a file.
type Access = access.Options

// Progress says how far a job has come.
type Progress struct {
	Stage       Stage
	Done, Total int       // nodes found, or ports read
	Until       time.Time // when the wait ends
}

// A Stage is a part of a job. More may be added.
type Stage string

// The stages.
const (
	Discovering Stage = "discovering"
	Reading     Stage = "reading"
	Waiting     Stage = "waiting"
	Finished    Stage = "finished" // with the fabric, for now
)

// A Result is what a job saw, and its verdict.
type Result struct {
	Snapshot *sweep.Snapshot
	Verdict  health.Verdict
	Cables   []*recheck.Cable // of a clear or a recheck
}

// A Surveyor does jobs on the fabrics of one host. It opens the local ports
// anew for each job, so it outlives an adapter that is lost and comes back.
//
// A job that returns both a result and an error has a verdict, but something
// failed afterwards or meanwhile, such as saving the state.
type Surveyor struct {
	opts Options
	host *access.Host
}

// New returns a Surveyor. It opens nothing yet.
func New(opts Options) *Surveyor {
	opts.AllSubnets = opts.AllSubnets && opts.Adapter == "" && opts.Port == 0 // A chosen port wins.
	return &Surveyor{opts: opts, host: access.New(opts.Access)}
}

// Close finishes the trace, if there is one.
func (s *Surveyor) Close() error { return s.host.Close() }

// ReloadKeys reads the key files again. After an error the old keys hold.
func (s *Surveyor) ReloadKeys() error { return s.host.ReloadKeys() }

// reading bounds one reading of the fabric by the deadline, or else by fallback.
func (s *Surveyor) reading(ctx context.Context, fallback time.Duration) (context.Context, context.CancelFunc) {
	deadline := cmp.Or(s.opts.Deadline, fallback)
	return context.WithTimeoutCause(ctx, deadline, fmt.Errorf("the deadline of %v passed", deadline))
}

// examine runs a policy's checks on a snapshot whose reading may have used up some of the deadline.
func (s *Surveyor) examine(ctx context.Context, snapshot *sweep.Snapshot, policy health.Policy, spent time.Duration) *health.Examination {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(s.opts.Deadline, DefaultDeadline)-spent)
	defer cancel()
	ctx, cancel = clock.Grace(ctx, judgingGrace)
	defer cancel()
	return health.Examine(ctx, snapshot, s.opts.Thresholds, policy)
}

func (s *Surveyor) progress(p Progress) {
	if s.opts.Progress != nil {
		s.opts.Progress(p)
	}
}

func (s *Surveyor) warn(err error) {
	if s.opts.Warn != nil && err != nil {
		s.opts.Warn(err)
	}
}

// pause waits for d or until ctx ends, and reports whether it waited to the end.
func (s *Surveyor) pause(ctx context.Context, d time.Duration) bool {
	s.progress(Progress{Stage: Waiting, Until: time.Now().Add(d)})
	defer s.progress(Progress{Stage: Finished})
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
