package sweep

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// Options tune [Read]. The zero value reads the error counters of every cable.
type Options struct {
	// Select, if set, limits the sweep to cables with an end for which it is
	// true. Scope then says how those were chosen.
	Select func(*discover.Port) bool
	Scope  Scope

	// Sections are read beside the counters or, with NoCounters, in their place.
	Sections   []Section
	NoCounters bool
	// Implied are those of the Sections that only the job's defaults ask for.
	Implied []Section

	// Nodes, if set, limits the firmware to the nodes for which it is true.
	Nodes func(*discover.Node) bool

	// Wanted adds to the twelve error counters: PortXmitWait, QP1Dropped or [pma.Traffic].
	Wanted pma.Set

	// Metered reads the meters too, for [Snapshot.Flow].
	Metered bool

	// PerPort reads every port, even of a switch whose sums are zero.
	PerPort bool

	// WantedOnly skips PortXmitWait and QP1Dropped unless they are in Wanted. That
	// halves the queries to hosts, which then need not be asked whether they support
	// those two.
	WantedOnly bool

	// Uncabled keeps the readings of ports that have neither a cable nor errors.
	Uncabled bool

	// Details, if set, is called when the counters are in. Where it returns
	// PortRcvErrors or PortXmitDiscards, they are broken down by cause.
	Details func(*Snapshot) map[discover.PortID]pma.Set

	// Suspects, if set with [SectionPHY], is called when all else is in. The firmware is
	// asked for its own view of the links at the ports that it returns.
	Suspects func(*Snapshot) []discover.PortID

	// Prior goes into the snapshot. A switch that had errors in it is read port by port.
	Prior Prior

	// HeadStart, if set, holds the counters that were read during discovery.
	HeadStart *HeadStart

	// Steady, if set, returns an earlier reading of a port whose link has not
	// dropped since, or nil. Its FEC mode is not asked for again, and with
	// KeepModules neither is its module.
	Steady      func(discover.PortID) *Reading
	KeepModules bool

	Kept Kept

	// Progress, if set, is called as ports are finished. It must be quick.
	Progress func(done, total int)
}

// Kept is an earlier reading of the subnet, which stands for some of the sections of its nodes.
type Kept struct {
	Sections []Section
	Nodes    map[mad.GUID]NodeReading
	Subnet   SubnetReading
}

// WithAbsent returns k with the tables and partitions that earlier has of other nodes, which may come back.
func (k Kept) WithAbsent(earlier Kept) Kept {
	k.Nodes = maps.Clone(k.Nodes)
	for guid, r := range earlier.Nodes {
		if _, present := k.Nodes[guid]; !present {
			outcomes := maps.Clone(r.Outcomes)
			maps.DeleteFunc(outcomes, func(s Section, _ Outcome) bool { return s != SectionRoutes && s != SectionPartitions })
			k.Nodes[guid] = NodeReading{Partitions: r.Partitions, Table: r.Table, Adaptive: r.Adaptive, Outcomes: outcomes}
		}
	}
	return k
}

// collectors has every section, in the order in which one agent is asked for them.
var collectors = []collector{
	counterCollector,
	managerCollector,
	fecCollector,
	detailsCollector,
	phyCollector,
	firmwareCollector,
	chassisCollector,
	routeCollector,
	partitionCollector,
	diagnosisCollector,
}

// completed returns opts with the sections and counters that its other fields imply.
func (opts Options) completed() Options {
	opts.Sections = slices.Clone(opts.Sections)
	if !opts.NoCounters {
		opts.Sections = append(opts.Sections, SectionCounters)
	}
	if opts.Details != nil {
		opts.Sections = append(opts.Sections, SectionDetails)
	}
	if opts.Suspects != nil && slices.Contains(opts.Sections, SectionPHY) {
		opts.Sections = append(opts.Sections, SectionDiagnosis)
	}
	if opts.Metered {
		opts.Wanted |= pma.Traffic | pma.Of(pma.PortXmitWait)
	}
	opts.Wanted &^= pma.FEC
	if slices.Contains(opts.Sections, SectionFEC) {
		opts.Wanted |= pma.FEC
	}
	return opts
}

// Read reads the counters at both ends of each cable of f, and what else opts
// asks for. It sends no Set. What cannot be read before ctx ends is marked
// unread, with the reason.
func Read(ctx context.Context, c *mad.Client, f *discover.Fabric, opts Options) *Snapshot {
	began, opts := time.Now(), opts.completed()
	s := &Snapshot{
		Time: clock.Now(ctx), Run: Run{Scope: opts.Scope, Implied: opts.Implied, Wanted: opts.Wanted &^ pma.Errors}, Fabric: f, Prior: opts.Prior,
		Readings: map[discover.PortID]*Reading{}, NodeReadings: map[mad.GUID]NodeReading{},
	}
	if opts.Metered {
		s.Meters = Meters{}
	}
	s.AddSections(opts.Sections...)
	newRunner(ctx, c, s, opts).run()
	s.Duration = time.Since(began)
	return s
}
