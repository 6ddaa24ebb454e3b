package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// Options tune [Read]. The zero value reads the error counters of every cable.
type Options struct {
	// Select, if set, limits the sweep to cables with an end for which it is
	// true. Scope then says how those were chosen.
	Select func(*discover.Port) bool
	Scope  Scope

	// Wanted adds to the twelve error counters: PortXmitWait, QP1Dropped,
	// [pma.Traffic] or [pma.FEC].
	Wanted pma.Set

	// PerPort reads every port, even of a switch whose sums are zero.
	PerPort bool

	// WantedOnly does without PortXmitWait and QP1Dropped unless they are in
	// Wanted. That halves the queries to hosts, which then need not be asked
	// whether they have those two.
	WantedOnly bool

	// Uncabled keeps the readings of ports that have neither a cable nor errors.
	Uncabled bool

	// Prior goes into the snapshot. A switch that had errors in it is read port by port.
	Prior Prior

	// Progress, if set, is called as ports are finished. It must be quick.
	Progress func(done, total int)
}

// maxWorkers bounds memory; the Client's windows bound the load on the fabric.
// It is large so that waits for silent nodes overlap.
const maxWorkers = 1024

// each runs do on every item, on a bounded pool. A panic goes on in the
// caller's goroutine, where it can be recovered.
func each[T any](items []T, do func(T)) {
	var pool errgroup.Group
	pool.SetLimit(maxWorkers)
	for _, item := range items {
		pool.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("%v\n%s", cause, debug.Stack())
				}
			}()
			do(item)
			return nil
		})
	}
	if err := pool.Wait(); err != nil {
		panic(err)
	}
}

// Read reads the counters at both ends of each cable of f. It sends no Set.
// What cannot be read before ctx ends is marked unread, with the reason.
func Read(ctx context.Context, c *mad.Client, f *discover.Fabric, opts Options) *Snapshot {
	began := time.Now()
	s := &Snapshot{
		Time: began.UTC(), Run: Run{Scope: opts.Scope, Wanted: opts.Wanted &^ pma.Errors},
		Fabric: f, Prior: opts.Prior,
	}
	agents, total := byAgent(f, opts.Select)
	s.Readings = make(map[discover.PortID]*Reading, total)
	unaddressable := addressCheck(f)
	var mu sync.Mutex // guards s.Readings and done
	done := 0
	each(agents, func(ports []*discover.Port) {
		r := reader{ctx: ctx, opts: &opts, agent: pma.Agent{Client: c}, failure: unaddressable(ports[0])}
		readings := r.read(ports)
		mu.Lock()
		defer mu.Unlock()
		for i, p := range ports {
			if opts.Uncabled || p.Cabled() || readings[i].Values.Nonzero()&pma.Errors != 0 || s.HadCable(p.ID()) {
				s.Readings[p.ID()] = readings[i]
			}
		}
		if done += len(ports); opts.Progress != nil {
			opts.Progress(done, total)
		}
	})
	s.Duration = time.Since(began)
	return s
}

// byAgent groups the ports to read by the agent that answers for them. Those
// with most ports come first, since they take longest.
func byAgent(f *discover.Fabric, selected func(*discover.Port) bool) (agents [][]*discover.Port, total int) {
	for _, n := range f.Nodes {
		ports := slices.DeleteFunc(slices.Clone(n.Ports), func(p *discover.Port) bool { return p.Internal() || !eitherEnd(p, selected) })
		size := 1
		if n.Type == smp.Switch {
			size = max(len(ports), 1)
		}
		agents, total = slices.AppendSeq(agents, slices.Chunk(ports, size)), total+len(ports)
	}
	slices.SortStableFunc(agents, func(a, b []*discover.Port) int { return cmp.Compare(len(b), len(a)) })
	return agents, total
}

// addressCheck returns a function that says why a query by LID would not reach
// a port's agent, or might reach another's.
func addressCheck(f *discover.Fabric) func(*discover.Port) Reason {
	shared, stranded, interrupted := f.SharedLIDs(), f.Stranded(), f.Interrupted()
	return func(p *discover.Port) Reason {
		switch {
		case stranded:
			return LocalInactive
		case p.Node.Type != smp.Switch && p.State != smp.Active && p.State != 0:
			return NotActive
		case interrupted && p.Addressed().State == 0:
			return Interrupted
		case !p.LID.Unicast():
			return NoLID
		case shared[p.LID] != nil:
			return DuplicateLID
		}
		return ""
	}
}

// reasonFor returns the reason that corresponds to a query's error.
func reasonFor(err error) Reason {
	var status mad.Status
	switch {
	case err == nil:
		return ""
	case errors.Is(err, mad.ErrTimeout), errors.As(err, &status) && status&mad.StatusBusy != 0:
		return Silent
	case status != 0:
		return Refused
	case errors.Is(err, pma.ErrNonsense):
		return Nonsense
	}
	return Interrupted
}
