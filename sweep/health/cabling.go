package health

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	cableplan "github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A plan is the cabling that should be there, laid over the fabric that is.
type plan struct {
	*judge
	want     *discover.Fabric
	required bool               // it comes from --expect, not from memory
	binding  *cableplan.Binding // nil unless it comes from rows of names

	actual  map[*discover.Node]*discover.Node // of each planned node that is present
	planned map[*discover.Port]*discover.Port // of each actual port that is in the plan
	ports   map[*discover.Port]*discover.Port // the inverse
	proved  map[*discover.Node]bool           // absent nodes that are known to be gone
	sought  map[*discover.Port]bool           // planned ports that were asked for

	settledElsewhere map[discover.PortID]bool // actual ports that another comparison speaks for
	faulty           map[discover.PortID]bool // actual ports that this one has reported
	reportedCables   map[planeGroup]bool
	hostsWithEnough  map[string]bool         // being qualified, and with all the ports that they require
	tiers            *shape.Tiers            // inferred on first use
	recabled         map[*discover.Node]bool // actual leaves; found on first use
}

// checkMissing compares the cabling, which also finds what is miswired, and
// looks for the hosts that were asked about.
func (j *judge) checkMissing() {
	pl := j.checkCabling()
	if j.qualifying {
		j.checkHostsPresent(pl)
	}
}

// checkCabling compares the fabric with the rows of a plan, and then with the
// prior cabling. It returns the last comparison that it made, or nil.
func (j *judge) checkCabling() *plan {
	if !j.sawSubnet() {
		return nil
	}
	byName := j.compareWithRows()
	if j.Prior.Cabling == nil {
		return byName
	}
	pl := j.newPlan(j.Prior.Cabling, j.Prior.Required)
	for _, id := range j.Sought {
		pl.sought[pl.want.Port(id)] = true
	}
	switch {
	case byName == nil:
	case pl.required:
		pl.settledElsewhere = byName.faulty
	default: // A cable that was moved to its planned place is no news.
		pl.settledElsewhere = map[discover.PortID]bool{}
		for p := range byName.planned {
			pl.settledElsewhere[p.ID()] = true
		}
	}
	pl.compare()
	if pl.required {
		pl.checkSurplus()
		pl.tallyLinks()
	}
	return pl
}

func (j *judge) newPlan(want *discover.Fabric, required bool) *plan {
	pl := &plan{
		judge: j, want: want, required: required,
		actual:          map[*discover.Node]*discover.Node{},
		planned:         map[*discover.Port]*discover.Port{},
		ports:           map[*discover.Port]*discover.Port{},
		proved:          map[*discover.Node]bool{},
		sought:          map[*discover.Port]bool{},
		faulty:          map[discover.PortID]bool{},
		reportedCables:  map[planeGroup]bool{},
		hostsWithEnough: map[string]bool{},
	}
	for _, h := range j.hosts {
		pl.hostsWithEnough[h.name] = h.required.on && h.active >= h.required.value
	}
	return pl
}

func (pl *plan) compare() {
	for want, got := range identity.Survivors(pl.want, pl.Fabric) {
		pl.match(want, got)
	}
	pl.matchReplacements()
	pl.checkAbsent()
	pl.checkLinks()
	pl.recordCompared()
}

func (pl *plan) match(want, got *discover.Node) {
	pl.actual[want] = got
	for _, p := range want.Ports {
		if q := got.Port(p.Number); q != nil {
			pl.ports[p], pl.planned[q] = q, p
		}
	}
}

// matchReplacements finds the nodes that have a new GUID and an old one's place.
func (pl *plan) matchReplacements() {
	replaced := identity.Replacements(pl.want, pl.Fabric)
	for _, want := range pl.want.Nodes {
		got := replaced[want]
		if got == nil || pl.isStandIn(want) {
			continue
		}
		pl.match(want, got)
		i := slices.IndexFunc(got.Ports, func(p *discover.Port) bool { return p.Peer != nil && !p.Internal() && pl.covers(p) })
		if i < 0 {
			continue
		}
		f := about(got.Ports[i], Info, CheckMiswired, "%s was replaced: its GUID was %v and is now %v", want.DisplayName(), want.GUID, got.GUID)
		a := advice{cause: "A new device has the old one's name and place.", action: pl.ifMeant()}
		if !target.Namesakes(want, got) {
			f.Message += ", and it is called " + got.DisplayName()
			a = advice{cause: "A new switch has the old one's cables.", action: "Give it the old one's name and configuration. " + pl.ifMeant()}
		}
		pl.add(f, a)
	}
}

// add marks a finding with the kind of cabling that it comes from. It drops one
// that repeats another comparison's, or another plane's.
func (pl *plan) add(f Finding, a advice) {
	if pl.settledElsewhere[f.At.ID()] || pl.settledElsewhere[f.Peer.ID()] {
		return
	}
	if group, ok := pl.planeGroupOf(f); ok {
		if pl.reportedCables[group] {
			return
		}
		pl.reportedCables[group] = true
	}
	for _, e := range []End{f.At, f.Peer} {
		if e.GUID != 0 {
			pl.faulty[e.ID()] = true
		}
	}
	f.Expected = pl.required
	pl.spareHostsOfRecabledLeaf(&f, &a)
	pl.judge.add(f, a)
}

// A planeGroup is equal for findings about the planes of one cable, or the ASICs of one switch.
type planeGroup struct {
	check    Check
	severity Severity
	system   mad.GUID
	port     mad.PortNum
}

func (pl *plan) planeGroupOf(f Finding) (group planeGroup, ok bool) {
	for _, e := range []End{f.At, f.Peer} {
		n := cmp.Or(pl.Fabric.Node(e.GUID), pl.want.Node(e.GUID))
		if n != nil && n.Device.IsMultiPlane() && n.SystemGUID != 0 {
			return planeGroup{f.Check, f.Severity, n.SystemGUID, e.Port}, true
		}
	}
	return planeGroup{}, false
}

// recordCompared records what is there and was compared. A cable that is out has not been mended.
func (pl *plan) recordCompared() {
	for _, check := range []Check{CheckMissing, CheckMiswired} {
		compared := aspect{check: check, expected: pl.required}
		for p := range pl.readings() {
			inPlan := pl.planned[p] != nil && pl.planned[p].Peer != nil
			if p.Peer != nil && (inPlan || !pl.required) && !pl.settledElsewhere[p.ID()] {
				pl.checked(compared, p.ID(), discover.PortID{Node: p.Node.GUID})
			}
		}
	}
}

// covers reports whether the snapshot is about any of the actual ports.
func (pl *plan) covers(ports ...*discover.Port) bool {
	return pl.Scope == sweep.WholeFabric || slices.ContainsFunc(ports, func(p *discover.Port) bool { return pl.Reading(p) != nil })
}

// seeks reports whether a port of planned node n was asked for and has no link.
func (pl *plan) seeks(n *discover.Node) bool {
	return slices.ContainsFunc(n.Ports, func(p *discover.Port) bool { return pl.sought[p] })
}

func (pl *plan) severity(remembered Severity) Severity {
	if pl.required {
		return Critical
	}
	return remembered
}

// severityOfLoss rates the loss of a port of planned node n. It is critical for a
// host that is being qualified and cannot do without it.
func (pl *plan) severityOfLoss(n *discover.Node) Severity {
	if pl.qualifying && n.IsHost() && pl.seeks(n) && !pl.hostsWithEnough[n.ShortName()] {
		return Critical
	}
	return pl.severity(Info)
}

// severityOfSharedLoss rates the loss of a switch or of a cable between two. It
// says nothing about any one host.
func (pl *plan) severityOfSharedLoss() Severity {
	if pl.qualifying {
		return Unknown
	}
	return pl.severity(Warning)
}

// ifMeant is the advice that ends each action.
func (pl *plan) ifMeant() string {
	if pl.required {
		return "If the change is meant, update the --expect file."
	}
	return "If the change is meant, sweep once with --accept-cabling."
}

// tier returns 0 for a planned host, 1 for a leaf, and so on. Where there is no tree, all switches have 1.
func (pl *plan) tier(n *discover.Node) int {
	if n.Type != smp.Switch {
		return 0
	}
	graph := pl.want
	if pl.binding != nil { // Its rows may be too few to show the tiers.
		graph, n = pl.Fabric, pl.actual[n]
	}
	if pl.tiers == nil {
		pl.tiers = shape.TiersOf(graph)
	}
	if pl.tiers.Root != nil {
		return 1
	}
	return max(pl.tiers.Of(n), 1)
}

// settled reports whether discovery saw what is, or is not, behind p.
func settled(p *discover.Port) bool {
	return p != nil && (p.Peer != nil || p.State != 0 && p.Phys != smp.LinkUp)
}
