package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A request says what one reading covers.
type request struct {
	// choose selects the cables, given the graph of all subnets and the cabling that should be there.
	choose  func(f, cabling *discover.Fabric) (selection, error)
	options sweep.Options // except for the fields that the selection sets
	whole   bool          // choose selects everything, so reading need not wait for it

	// kept, if set, returns what is not to be read again of the subnet behind a local port.
	kept      func(*localPort) sweep.Kept
	accepting bool // the targets may name the lost rail to a subnet, which is being accepted
}

// forBaseline leaves out what is read of nodes, which no second reading is compared with.
func (req request) forBaseline() request {
	req.options.Sections = slices.Clone(req.options.Sections)
	for _, info := range sweep.Sections() {
		if info.Per == sweep.PerNode {
			req.options.Sections = slices.DeleteFunc(req.options.Sections, func(s sweep.Section) bool { return s == info.Section })
		}
	}
	return req
}

// An observation is one reading of the fabric.
type observation struct {
	*sweep.Snapshot
	accepted []health.Accepted // the local host's adapters that are no longer expected
	chosen   selection
	subnets  []subnet
	parts    []*sweep.Snapshot // one for each of the subnets, with their routes
}

// observe discovers the subnets of c and reads what req selects, within the deadline.
func (s *Surveyor) observe(ctx context.Context, c *connection, prior sweep.Prior, req request) (*observation, error) {
	began := time.Now()
	ctx, cancel := s.reading(ctx, DefaultDeadline)
	defer cancel()
	defer s.progress(Progress{Stage: Finished})

	req.options.Prior = prior
	req.options.Wanted |= s.opts.Thresholds.Wanted()
	c.giveHeadStart(ctx, req)
	subnets, err := s.walk(ctx, c, discover.Options{Believed: []*discover.Fabric{prior.Cabling}})
	if err != nil {
		return nil, err
	}
	if !s.choosesPort() && !req.accepting {
		subnets = append(subnets, c.lostSubnets(prior.Cabling, subnets)...)
	}
	o, err := s.readSubnets(ctx, c, subnets, prior, req)
	if err != nil {
		return nil, cmp.Or(c.err(), err)
	}
	o.Duration = time.Since(began)
	return o, nil
}

// giveHeadStart makes the next walk from each local port read counters as it goes.
func (c *connection) giveHeadStart(ctx context.Context, req request) {
	// Traffic is divided by the time between two snapshots, so it must be read close
	// to the snapshot's time. A rewalk is too short to gain anything.
	early := req.whole && req.options.Wanted&pma.Traffic == 0
	for _, r := range c.ports {
		r.headStart = nil
		if early && r.earlier == nil {
			r.headStart = sweep.NewHeadStart(ctx, r.client, req.options)
		}
	}
}

// readSubnets reads what req selects on subnets that have been walked.
func (s *Surveyor) readSubnets(ctx context.Context, c *connection, subnets []subnet, prior sweep.Prior, req request) (*observation, error) {
	fabric, err := joinFabrics(subnets)
	if err != nil {
		return nil, err
	}
	rows, withSerial := cmp.Or(prior.Plan, s.opts.Places), s.serialFinder(ctx, subnets, prior)
	chosen, err := req.choose(sweep.Tagged(fabric, rows, withSerial), sweep.Tagged(prior.Cabling, rows, withSerial))
	if err != nil {
		return nil, err
	}
	opts := req.options
	opts.Select, opts.Scope, opts.Prior = chosen.has, chosen.scope, prior
	// A target is compared with all other nodes only on request, since that takes a packet to each.
	if slices.Contains(opts.Implied, sweep.SectionFirmware) {
		opts.Nodes = func(n *discover.Node) bool { return slices.ContainsFunc(n.Ports, chosen.has) }
	}
	opts.Wanted |= s.opts.Thresholds.Wanted()

	o := &observation{chosen: chosen, subnets: subnets, parts: make([]*sweep.Snapshot, len(subnets))}
	progress := s.readingProgress(len(subnets))
	pool.Each(subnets, func(i int, sub subnet) {
		own := opts
		own.Progress, own.HeadStart = progress(i), sub.headStart
		if req.kept != nil {
			own.Kept = req.kept(sub.localPort)
		}
		o.parts[i] = s.readSubnet(ctx, sub, own)
	})
	o.Snapshot = o.parts[0]
	if s.opts.AllSubnets || len(subnets) > 1 {
		if o.Snapshot, err = sweep.Join(o.parts); err != nil {
			return nil, err
		}
	}
	o.Implied, o.ImpliedSubnets = opts.Implied, o.Subnets != nil && !s.opts.AllSubnets
	o.Unswept, o.Absent, o.Sought = c.unswept(subnets), chosen.absent, chosen.sought
	if len(o.Readings) == 0 && len(chosen.ports) > 0 && len(chosen.absent) == 0 {
		return nil, errNoCable
	}
	return o, nil
}

func (s *Surveyor) readSubnet(ctx context.Context, sub subnet, opts sweep.Options) *sweep.Snapshot {
	snapshot := &sweep.Snapshot{Time: clock.Now(ctx), Fabric: sub.fabric, Prior: opts.Prior}
	if sub.failure == nil {
		snapshot = sweep.Read(ctx, sub.client, sub.fabric, opts)
	} else {
		snapshot.Scope, snapshot.Wanted = opts.Scope, opts.Wanted
		snapshot.Unreached = smp.Printable(sub.failure.Error())
	}
	snapshot.Simulated, snapshot.Source, snapshot.PathSL = s.host.Simulated(), sub.Name, s.opts.PathSL
	return snapshot
}

// readingProgress returns, for each of several subnets, a function that reports their sum.
func (s *Surveyor) readingProgress(subnets int) func(subnet int) func(done, total int) {
	var mu sync.Mutex // guards each and sum
	each, sum := make([]Progress, subnets), Progress{Stage: Reading}
	return func(i int) func(done, total int) {
		return func(done, total int) {
			mu.Lock()
			defer mu.Unlock()
			sum.Done += done - each[i].Done
			sum.Total += total - each[i].Total
			each[i] = Progress{Done: done, Total: total}
			s.progress(sum)
		}
	}
}

// readTwice takes a snapshot or, with a wait, takes two and returns the second
// with the first as its baseline. If the wait is cut short it returns the first.
func (s *Surveyor) readTwice(ctx context.Context, wait time.Duration, prior sweep.Prior, take func(sweep.Prior) (*observation, error)) (*observation, error) {
	first, err := take(prior)
	if err != nil || wait == 0 {
		return first, err
	}
	if !s.pause(ctx, wait) {
		first.markInterrupted()
		first.Notes = append(first.Notes, fmt.Sprintf("The wait of %v was interrupted, so this is the first reading alone.", wait))
		return first, nil
	}
	prior.Add(first.Snapshot)
	// A cable that fails during the wait must not simply drop out of the report.
	if prior.Cabling == nil {
		prior.Cabling = first.Fabric
	}
	return take(prior)
}

func (o *observation) markInterrupted() {
	for _, s := range append(slices.Clone(o.Subnets), o.Snapshot) {
		if !s.Fabric.Interrupted() {
			s.Fabric.Gaps = slices.Insert(s.Fabric.Gaps, 0, discover.Gap{Kind: discover.Interrupted})
		}
	}
}
