package survey

import (
	"context"
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

const maxShown = 64

// Shown is all that can be read about a few nodes or cables.
type Shown struct {
	Snapshot *sweep.Snapshot
	Subjects []target.Match   // in Snapshot's fabric
	Unseen   []health.Finding // what could not be read
}

// Show reads everything about what a target matches, and judges nothing.
func (s *Surveyor) Show(ctx context.Context, text string) (*Shown, error) {
	ctx = s.host.WithClock(ctx)
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	subjects := showing{text: text, details: map[discover.PortID]pma.Set{}, nodes: map[mad.GUID]bool{}}
	o, err := s.observe(ctx, c, sweep.Prior{}, request{choose: subjects.choose, options: sweep.Options{
		Wanted: pma.All &^ pma.Details, Uncabled: true,
		Sections: []sweep.Section{sweep.SectionFEC, sweep.SectionFirmware, sweep.SectionPHY, sweep.SectionChassis, sweep.SectionPartitions},
		Details:  func(*sweep.Snapshot) map[discover.PortID]pma.Set { return subjects.details },
		Nodes:    func(n *discover.Node) bool { return subjects.nodes[n.GUID] },
		Suspects: func(*sweep.Snapshot) []discover.PortID { return subjects.inFull },
	}})
	if err != nil {
		return nil, err
	}
	shown := &Shown{Snapshot: o.Snapshot, Unseen: unseen(*o.Snapshot)}
	for _, m := range subjects.matches {
		subject := target.Match{Node: o.Fabric.Node(m.Node.GUID)}
		if m.Port != nil {
			subject.Port = o.Fabric.Port(m.Port.ID())
		}
		shown.Subjects = append(shown.Subjects, subject)
	}
	return shown, c.err()
}

// showing is a target of Show, resolved on the fabric.
type showing struct {
	text    string
	matches []target.Match
	details map[discover.PortID]pma.Set
	nodes   map[mad.GUID]bool
	inFull  []discover.PortID // the ends of cables that are subjects by themselves
}

func (sh *showing) choose(f, cabling *discover.Fabric) (selection, error) {
	chosen, err := Selection{Targets: []string{sh.text}}.require(f, cabling)
	for _, term := range chosen.terms {
		sh.matches = append(sh.matches, term.Matches...)
	}
	if n := len(sh.matches); n > maxShown {
		return chosen, fmt.Errorf("%q matches %d nodes or ports, and show takes at most %d; ibsweep sweep --ports lists any number", sh.text, n, maxShown)
	}
	if err != nil {
		return chosen, err
	}
	for _, m := range sh.matches {
		for _, plane := range otherPlanes(f, m.Port) {
			sh.add(&chosen, plane)
		}
	}
	for _, m := range sh.matches {
		sh.nodes[m.Node.GUID] = true
		oneCable := m.Port != nil || m.Node.Type != smp.Switch
		for _, p := range m.Ports() {
			sh.details[p.ID()] = pma.Errors
			if oneCable {
				sh.showInFull(p)
				sh.showInFull(p.Peer)
			}
		}
	}
	return chosen, nil
}

// add makes p a subject, unless it is one.
func (sh *showing) add(chosen *selection, p *discover.Port) {
	if !chosen.has(p) {
		chosen.ports[p.ID()] = true
		sh.matches = append(sh.matches, target.Match{Node: p.Node, Port: p})
	}
}

func (sh *showing) showInFull(p *discover.Port) {
	if p != nil {
		sh.details[p.ID()] = pma.Errors
		sh.nodes[p.Node.GUID] = true
		sh.inFull = append(sh.inFull, p.ID())
	}
}

// otherPlanes returns the ports that share a cable with p, which may be nil. On
// a multi-plane switch they have its number on each of the other ASICs.
func otherPlanes(f *discover.Fabric, p *discover.Port) (planes []*discover.Port) {
	if p == nil || p.Internal() || p.Backplane() {
		return nil
	}
	if !p.Node.IsASIC() {
		return p.Planes()
	}
	for _, n := range f.ASICs()[p.Node.Chassis()] {
		if plane := n.Port(p.Number); plane != nil {
			planes = append(planes, plane)
		}
	}
	return planes
}

// unseen returns the findings about what was not read, except for what only some devices offer.
func unseen(s sweep.Snapshot) (findings []health.Finding) {
	s.Scope, s.Wanted, s.Sections = sweep.Named, 0, []sweep.Section{sweep.SectionPHY}
	for _, f := range health.Judge(&s, nil).Findings {
		if f.Severity == health.Unknown {
			findings = append(findings, f)
		}
	}
	return findings
}
