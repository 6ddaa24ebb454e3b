package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/cabling"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/sweep"
)

// cablingResult is how the fabric differs from the plan, the --expect topology and the remembered cabling.
type cablingResult struct {
	comparisons []*comparison
	findings    []draft // of the missing, miswired, plan and unreachable checks
	notes       []string
	tally       *plan.Tally // if there is a file to count against

	silentPeerNamed map[discover.PortID]bool // ports whose silent peer has a finding by its name
}

// A comparison turns one [cabling.Difference] into findings.
type comparison struct {
	*cabling.Difference
	pass     *Pass
	result   *cablingResult
	required bool          // the cabling comes from --expect, not from memory
	binding  *plan.Binding // nil unless it comes from rows of names

	sought         map[*discover.Port]bool  // wanted ports that were asked for and have no link
	leftToPlan     map[discover.PortID]bool // ports that the plan's comparison speaks for
	faulty         map[discover.PortID]bool // ports that this one has reported
	reportedCables map[cableFinding]bool
}

// A cableFinding is equal for findings about the planes of one cable, or the ASICs of one switch.
type cableFinding struct {
	check    CheckName
	severity Severity
	place    discover.PortID
}

// cablingChanges compares the fabric with the rows of a plan, and then with the prior cabling.
var cablingChanges = shared(func(pass *Pass) *cablingResult {
	result := &cablingResult{silentPeerNamed: map[discover.PortID]bool{}}
	if !pass.sawSubnet() {
		return result
	}
	byName := compareWithPlan(pass, result)
	if pass.Prior.Cabling == nil {
		return result
	}
	c := newComparison(pass, result, priorDiff.of(pass), pass.Prior.Required)
	for _, id := range pass.Sought {
		c.sought[c.Want.Port(id)] = true
	}
	switch {
	case byName == nil:
	case c.required:
		c.leftToPlan = byName.faulty
	default: // A cable that was moved to its planned place is no news.
		for p := range pass.Fabric.Ports() {
			c.leftToPlan[p.ID()] = byName.Wanted(p) != nil
		}
	}
	c.reportChanges()
	if c.required {
		c.reportAdded()
		c.tallyCables()
	} else {
		c.reportDeadRails()
	}
	return result
})

var priorDiff = shared(func(pass *Pass) *cabling.Difference { return cabling.Diff(pass.Prior.Cabling, pass.Fabric) })

// present returns a port of the fabric, or that of the device which has replaced its own since the prior cabling.
func (pass *Pass) present(id discover.PortID) *discover.Port {
	known := pass.Prior.Cabling
	if pass.Fabric.Node(id.Node) != nil || known == nil || known.Port(id) == nil || !pass.sawSubnet() {
		return pass.Fabric.Port(id)
	}
	return priorDiff.of(pass).Found(known.Port(id))
}

func newComparison(pass *Pass, result *cablingResult, d *cabling.Difference, required bool) *comparison {
	c := &comparison{
		Difference: d, pass: pass, result: result, required: required, sought: map[*discover.Port]bool{},
		leftToPlan: map[discover.PortID]bool{}, faulty: map[discover.PortID]bool{}, reportedCables: map[cableFinding]bool{},
	}
	result.comparisons = append(result.comparisons, c)
	return c
}

func (c *comparison) reportChanges() {
	for _, change := range c.Changes {
		if c.pass.ctx.Err() != nil {
			return
		}
		switch change.Kind {
		case cabling.Replaced:
			c.reportReplaced(change.Node)
		case cabling.Gone, cabling.Unseen:
			c.reportAbsent(change)
		case cabling.Swapped:
			c.reportSwap(change.Port, change.Other)
		case cabling.Moved:
			c.reportMove(change.Port)
		case cabling.Lost:
			c.reportLostCable(change.Port)
		}
	}
	// Remembered nodes with no neighbour on the fabric belong to another subnet. A gap is
	// a finding that speaks for what it may hide, but not if the targets are plain names.
	if c.required && (c.Got.Complete() || c.pass.Scope == sweep.Named) {
		c.reportDetached()
	}
}

// add drops a finding that repeats another comparison's, or another plane's. The nodes
// in below have lost a cable with it.
func (c *comparison) add(check CheckName, d draft, below ...*discover.Node) {
	if c.leftToPlan[d.At.ID()] || c.leftToPlan[d.Peer.ID()] {
		return
	}
	for _, e := range []End{d.At, d.Peer} {
		if n := cmp.Or(c.Got.Node(e.GUID), c.Want.Node(e.GUID)); n != nil && n.IsASIC() {
			key := cableFinding{check, d.Severity, discover.PortID{Node: n.Chassis(), Port: e.Port}}
			if c.reportedCables[key] {
				return
			}
			c.reportedCables[key] = true
			break
		}
	}
	for _, e := range []End{d.At, d.Peer} {
		if e.GUID != 0 {
			c.faulty[e.ID()] = true
		}
	}
	if p := disabledEnd(c.Got, d.At, d.Peer); p != nil && check == CheckMissing {
		d.Severity, d.advice = Warning, c.orMeant(portDisabled)
		d.Message = fmt.Sprintf("%v is disabled, so %s", p, d.Message)
		d.explains = []symptom{{check: CheckState, at: p.ID()}}
	}
	d.Expected, d.explains = c.required, append(d.explains, shapeSymptoms(c.pass, d, below...)...)
	if d.blamesHost() && (d.Severity > Info || d.impact == disables) && c.onRecabledLeaf(d.Peer) {
		d.blame, d.advice.reason = blameNobody, "leaf-recabled"
		d.advice.cause = "Nearly every host of that switch is out of place: the switch was recabled, or its ports are numbered differently than expected."
	}
	c.result.findings = append(c.result.findings, d.of(check))
}

// recheckCabling needs the same kind of comparison to have found a cable at the finding's place.
func recheckCabling(pass *Pass, o Open) Answer {
	f := o.Finding
	return goneIf(slices.ContainsFunc(cablingChanges.of(pass).comparisons, func(c *comparison) bool {
		if c.required != f.Expected {
			return false
		}
		if f.At.GUID == 0 {
			return c.binding != nil && pass.Scope == sweep.WholeFabric && slices.Contains(c.binding.Subjects, f.At.Name)
		}
		return slices.ContainsFunc(pass.portsAt(f.At), func(p *discover.Port) bool {
			return p.Peer != nil && (!c.required || c.WantsCable(p)) && !c.leftToPlan[p.ID()]
		})
	}))
}

// covers reports whether the snapshot is about any of some ports of the fabric.
func (c *comparison) covers(ports ...*discover.Port) bool {
	return c.pass.Scope == sweep.WholeFabric || slices.ContainsFunc(ports, func(p *discover.Port) bool { return c.pass.Reading(p) != nil })
}

// seeks reports whether a port of wanted node n was asked for and has no link.
func (c *comparison) seeks(n *discover.Node) bool {
	return slices.ContainsFunc(n.Ports, func(p *discover.Port) bool { return c.sought[p] })
}

// severity is Critical for a file's cabling, and milder for what is only remembered.
func (c *comparison) severity(remembered Severity) Severity {
	if c.required {
		return Critical
	}
	return remembered
}

// orMeant ends a's action with what to do if the change is no fault.
func (c *comparison) orMeant(a advice) advice {
	if !c.required {
		return a.orAccept()
	}
	a.action = sentences(a.action, "If the change is intended, update the --expect file.")
	return a
}

// wantedEnd returns wanted node n as the subject of a finding.
func (c *comparison) wantedEnd(n *discover.Node) End {
	if c.OnlyNamed(n) {
		return End{Name: n.Name()}
	}
	return NodeEnd(n)
}
