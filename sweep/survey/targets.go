package survey

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A Selection is the part of a fabric that a job is about. The zero value is all of it.
type Selection struct {
	Targets []string       // as package target reads them
	Types   []smp.NodeType // only cables with an end on such a node

	// Paths adds every cable on any shortest path between the hosts among the targets.
	Paths bool
}

func (sel Selection) whole() bool { return len(sel.Targets)+len(sel.Types) == 0 }

func (sel Selection) extent() health.Extent {
	switch {
	case sel.whole():
		return health.WholeFabric
	case sel.Paths:
		return health.TargetsAndPaths
	}
	return health.Targets
}

// A selection is a [Selection] resolved on one fabric.
type selection struct {
	scope  sweep.Scope
	terms  []target.Term
	ports  map[discover.PortID]bool // nil for all
	sought []discover.PortID        // of the prior cabling, which were asked for and have no link now
	absent []string                 // terms that match nothing
	paths  pathsOf
}

// errNoCable keeps a run that judged nothing from reporting OK.
var errNoCable = errors.New("the selected ports have no cable and no errors, so there is nothing to judge")

// has reports whether p was asked for.
func (s selection) has(p *discover.Port) bool { return s.ports == nil || s.ports[p.ID()] }

// singlePorts returns the ports of f that were named with /PORT.
func (s selection) singlePorts(f *discover.Fabric) (ports []*discover.Port) {
	for _, term := range s.terms {
		if !term.HasPort {
			continue
		}
		for _, m := range term.Matches {
			if p := f.Port(m.Port.ID()); p != nil {
				ports = append(ports, p)
			}
		}
	}
	return ports
}

// require is like find, but a term that matches nothing is an error.
func (sel Selection) require(f, cabling *discover.Fabric) (selection, error) {
	s, err := sel.find(f, cabling)
	switch {
	case err != nil:
		return s, err
	case len(s.absent) == 0 && s.ports != nil && len(s.ports) == 0:
		return s, errNoCable
	case len(s.absent) == 0:
		return s, nil
	}
	hint := "ibsweep discover --format table lists the names"
	if place := lastPlace(cabling, s.absent[0]); place != nil {
		hint = fmt.Sprintf("it is gone, and belongs at %v", health.EndOf(place))
	}
	if tag, _, tagged := target.CutTag(s.absent[0]); tagged {
		hint = tagHints[tag]
	}
	if !f.Complete() {
		hint = "part of the fabric could not be seen: " + f.Describe(f.Gaps[0])
	}
	more := ""
	if len(s.absent) > 1 {
		more = fmt.Sprintf(", nor do %d more", len(s.absent)-1)
	}
	return s, fmt.Errorf("%q matches no node or port%s; %s", s.absent[0], more, hint)
}

// lastPlace returns a port that a target was cabled to, or nil.
func lastPlace(cabling *discover.Fabric, text string) *discover.Port {
	if cabling == nil {
		return nil
	}
	known, _ := Selection{Targets: []string{text}}.resolve(cabling) // It has been parsed before.
	for p := range cabling.Ports() {
		if known.has(p) && p.Peer != nil {
			return p.Peer
		}
	}
	return nil
}

// find resolves the targets on f, and on the cabling that should be there, if
// that is known. Terms that match nothing are listed, not refused.
func (sel Selection) find(f, cabling *discover.Fabric) (selection, error) {
	s, err := sel.resolve(f)
	if err != nil || s.ports == nil {
		return s, err
	}
	if cabling != nil {
		// What was asked for and is not there at all shows only in the cabling.
		planned, err := sel.resolve(cabling)
		if err != nil {
			return s, err
		}
		s.addNamelessHosts(f, planned)
		if sel.Paths {
			planned.followPaths(cabling, true)
		}
		s.seek(f, cabling, planned)
	}
	if len(sel.Targets) > 0 {
		s.followPaths(f, sel.Paths)
	}
	if sel.Paths && !s.paths.hosts && len(s.absent) == 0 {
		return s, errPathsNeedHosts
	}
	return s, nil
}

// addNamelessHosts adds the hosts that the cabling knows by the name that was
// asked for. One that is booting has its factory description, but its own GUID.
func (s *selection) addNamelessHosts(f *discover.Fabric, planned selection) {
	found := map[string]bool{}
	for _, term := range planned.terms {
		for _, m := range term.Matches {
			n := f.Node(m.Node.GUID)
			nameless := n != nil && n.IsHost() && n.ShortName() == ""
			if !nameless || term.HasPort || !slices.ContainsFunc(m.Ports(), planned.has) {
				continue
			}
			found[term.Text] = true
			for _, p := range n.Ports {
				s.ports[p.ID()] = true
			}
		}
	}
	s.absent = slices.DeleteFunc(s.absent, func(text string) bool { return found[text] })
}

// seek lists the requested ports that are planned but have no link. It skips those
// of an absent name, which is reported separately.
func (s *selection) seek(f, cabling *discover.Fabric, planned selection) {
	for _, term := range planned.terms {
		if _, absent := slices.BinarySearch(s.absent, term.Text); !absent || term.Wildcard {
			continue
		}
		for _, m := range term.Matches {
			for _, p := range m.Ports() {
				delete(planned.ports, p.ID())
			}
		}
	}
	for p := range cabling.Ports() {
		if now := f.Port(p.ID()); planned.has(p) && p.Peer != nil && (now == nil || now.Peer == nil) {
			s.sought = append(s.sought, p.ID())
		}
	}
}

func (sel Selection) resolve(f *discover.Fabric) (selection, error) {
	if sel.whole() {
		return selection{}, nil
	}
	s := selection{scope: sweep.Named, ports: map[discover.PortID]bool{}}
	add := func(ports []*discover.Port) {
		for _, p := range ports {
			if len(sel.Types) == 0 || slices.Contains(sel.Types, p.Node.Type) {
				s.ports[p.ID()] = true
			}
		}
	}
	if len(sel.Targets) == 0 {
		s.scope = sweep.Matching
		add(slices.Collect(f.Ports()))
		return s, nil
	}
	index := target.NewIndex(f)
	for _, text := range sel.Targets {
		terms, err := index.Find(text)
		if err != nil {
			return s, err
		}
		s.terms = append(s.terms, terms...)
	}
	for _, term := range s.terms {
		if term.Wildcard {
			s.scope = sweep.Matching
		}
		if len(term.Matches) == 0 {
			s.absent = append(s.absent, term.Text)
		}
		for _, m := range term.Matches {
			add(m.Ports())
		}
	}
	slices.Sort(s.absent)
	s.absent = slices.Compact(s.absent)
	return s, nil
}

var tagHints = map[discover.Tag]string{
	discover.Rack:   "racks come from the plan that --expect names",
	discover.Serial: "ibsweep history finds a module that has been pulled",
}
