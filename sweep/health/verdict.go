package health

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A Verdict is the judgement of one snapshot.
type Verdict struct {
	Status   Severity
	Coverage Coverage
	Findings []Finding // worst first
	Resolved []Finding // failing before and not now, if a state directory says so
	Notes    []string

	NotChecked []Unchecked
	Accepted   []Accepted // if the run accepted the cabling

	Subnets []SubnetVerdict // if the snapshot joins several
	Routing *Routing        // if forwarding tables were read, or a dump tells of adaptive routing
	Plan    *plan.Tally     // if the cabling was held against a file
}

// An Accepted is a change, or an unusual shape, that is no longer a finding.
type Accepted struct {
	At      End    `json:"at,omitzero"`
	Peer    End    `json:"peer,omitzero"`
	Message string `json:"message"`
}

// A SubnetVerdict is one subnet's share of a verdict on several.
type SubnetVerdict struct {
	Source   string   `json:"source"`
	Status   Severity `json:"status"`
	Coverage Coverage `json:"coverage"`
}

// With returns v with some more findings, each first among its equals, and with
// its statuses raised to those that its findings call for.
func (v Verdict) With(more ...Finding) Verdict {
	v.Findings, v.Subnets = slices.Concat(more, v.Findings), slices.Clone(v.Subnets)
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	for _, f := range v.Findings {
		if f.Severity == Info {
			break
		}
		v.Status = max(v.Status, f.Severity)
		for i, subnet := range v.Subnets {
			if f.Subnet == subnet.Source || f.Subnet == "" { // What cannot be placed may be on any subnet.
				v.Subnets[i].Status = max(subnet.Status, f.Severity)
			}
		}
	}
	return v
}

// Coverage says how much there was to read, and how much was read. Nodes and
// links are those of the graph; Ports are the cable ends that were to be read.
type Coverage struct {
	Switches  int `json:"switches"`
	CAs       int `json:"cas"`
	Routers   int `json:"routers"`
	Links     int `json:"links"`
	Ports     int `json:"ports"`
	PortsRead int `json:"ports_read"`
	PHYRead   int `json:"phy_read,omitempty"` // cable ends whose physical layer was read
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
