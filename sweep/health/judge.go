// Package health judges a snapshot against thresholds. It reads no file, no
// fabric and no clock, so the same snapshot always gets the same verdict.
package health

import (
	"context"
	"iter"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// Judge returns the verdict on s. It is OK only if all that should have been
// read was read.
func Judge(s *sweep.Snapshot, t *Thresholds) Verdict {
	return newJudge(context.Background(), s, t).verdict(sweeping)
}

// Qualify says whether the hosts in s are fit for a job: the local host for a
// snapshot of [sweep.LocalHost], else those whose cables were read. Those in
// s.Absent are missing, if that can be proved.
//
// A host's own fault is Critical. A cause that it may share with others, such
// as a silent switch, is Unknown, so that one fault does not drain a rack.
func Qualify(s *sweep.Snapshot, t *Thresholds) Verdict {
	return newJudge(context.Background(), s, t).verdict(qualifying)
}

// JudgeInventory returns the verdict on the firmware in s, and on whether all
// nodes were found. It looks at no counter.
func JudgeInventory(s *sweep.Snapshot, t *Thresholds) Verdict {
	return newJudge(context.Background(), s, t).verdict(takingInventory)
}

// JudgeContext is [Qualify] for a snapshot that was taken to qualify hosts, and
// else [Judge]. If ctx ends first, the verdict is Unknown and says only that.
func JudgeContext(ctx context.Context, s *sweep.Snapshot, t *Thresholds) Verdict {
	if s.Qualifying {
		return newJudge(ctx, s, t).verdict(qualifying)
	}
	return newJudge(ctx, s, t).verdict(sweeping)
}

// A judge makes the checks on one snapshot. Each check is a method of it.
type judge struct {
	*sweep.Snapshot
	Verdict
	ctx        context.Context
	thresholds *Thresholds
	checks     map[Check]check

	// whole is the judge of all subnets, which holds the Verdict. It is this
	// one, except within eachSubnet.
	whole *judge

	// findingsOnly does without commands and evidence, which cost a pass over all nodes.
	findingsOnly bool

	qualifying bool
	hosts      []*host // those being qualified
	hostOf     map[mad.GUID]*host

	asics map[mad.GUID][]*discover.Node // of multi-plane switches, by system; built on first use

	listed        []portReading              // built on first use
	index         *target.Index              // built on first use
	overridden    map[discover.PortID]*rules // ports that do not have the base rules
	limited       map[*rules]pma.Set         // the counters that they limit
	silenced      map[discover.PortID]string
	silencedHosts map[string]string        // built on first use
	explained     map[discover.PortID]bool // silent ports whose peer a finding names
}

func newJudge(ctx context.Context, s *sweep.Snapshot, t *Thresholds) *judge {
	j := &judge{Snapshot: s, ctx: ctx, thresholds: t.orBuiltIn(), checks: map[Check]check{}, explained: map[discover.PortID]bool{}}
	j.whole, j.limited = j, map[*rules]pma.Set{}
	for _, c := range checks {
		j.checks[c.name] = c
	}
	j.silenced = silencedPorts(ctx, s, j.thresholds)
	j.applyOverrides()
	return j
}

// verdict makes the checks of a job.
func (j *judge) verdict(purpose job) Verdict {
	j.Evidence = Evidence{places: make(map[mad.GUID][]made, len(j.Fabric.Nodes)), names: map[string]aspectSet{}}
	j.Notes = slices.Clone(j.Snapshot.Notes)
	if len(j.Unswept) > 0 {
		j.note("Not swept: this host also has %s, on another subnet. Give --all-subnets, or choose one with --ca and --port.", words.List(j.Unswept))
	}
	if purpose == qualifying {
		j.qualifying = true
		j.groupHosts()
	}
	for _, c := range checks {
		switch {
		case c.jobs&purpose == 0 || c.needs != "" && !j.Has(c.needs) || j.ctx.Err() != nil:
		case c.perSubnet:
			j.eachSubnet(c.run)
		default:
			c.run(j)
		}
	}
	if j.ctx.Err() != nil {
		// What was found so far may lack its silences and overrides.
		j.Findings, j.Evidence = nil, Evidence{}
		j.add(Finding{Severity: Unknown, Check: CheckUnread, Message: "the run was cut short before its readings had been judged"}, cutShort)
	}
	return j.finish()
}

func (j *judge) finish() Verdict {
	j.Coverage = CoverageOf(j.Snapshot)
	j.spareHostsOfUplinks()
	for i, f := range j.Findings {
		if f.Severity > Info {
			j.Status = max(j.Status, f.Severity)
		}
		if f.Severity == Info || f.Severity == Unknown {
			j.Findings[i].Hosts = nil // Not knowing is no reason to drain.
		}
	}
	slices.SortFunc(j.Findings, Finding.compare)
	j.Verdict.Subnets = subnetVerdicts(j.Snapshot, j.Findings)
	return j.Verdict
}

// names returns the index of the fabric that j sees.
func (j *judge) names() *target.Index {
	if j.index == nil {
		j.index = target.NewIndex(j.Fabric)
	}
	return j.index
}

// readings yields each port that the snapshot is about, with its reading.
func (j *judge) readings() iter.Seq2[*discover.Port, *sweep.Reading] {
	// Most checks go through them, and looking each up again took much of their time.
	if j.listed == nil {
		j.listed = make([]portReading, 0, len(j.Readings))
		for p := range j.Fabric.Ports() {
			if r := j.Reading(p); r != nil {
				j.listed = append(j.listed, portReading{p, r})
			}
		}
	}
	return func(yield func(*discover.Port, *sweep.Reading) bool) {
		for _, entry := range j.listed {
			if j.ctx.Err() != nil || !yield(entry.port, entry.reading) {
				return
			}
		}
	}
}

type portReading struct {
	port    *discover.Port
	reading *sweep.Reading
}

// CoverageOf counts what s holds.
func CoverageOf(s *sweep.Snapshot) (c Coverage) {
	for _, n := range s.Fabric.Nodes {
		switch n.Type {
		case smp.Switch:
			c.Switches++
		case smp.CA:
			c.CAs++
		case smp.Router:
			c.Routers++
		}
	}
	for range s.Fabric.Links() {
		c.Links++
	}
	for p := range s.Fabric.Ports() {
		r := s.Reading(p)
		if !p.Cabled() || r == nil && !shouldHaveReading(s, p) {
			continue
		}
		c.Ports++
		if r.Outcome(sweep.SectionCounters) == sweep.WasRead {
			c.PortsRead++
		}
		if r.Outcome(sweep.SectionPHY) == sweep.WasRead {
			c.PHYRead++
		}
	}
	return c
}

// shouldHaveReading reports whether s is about p's cable, whether or not it has p's reading.
func shouldHaveReading(s *sweep.Snapshot, p *discover.Port) bool {
	return s.Scope == sweep.WholeFabric || s.Reading(p.Peer) != nil
}
