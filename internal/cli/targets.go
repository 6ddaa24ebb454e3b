package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A selection is the part of a fabric that a command line asks for.
type selection struct {
	scope  sweep.Scope
	terms  []target.Term
	ports  map[*discover.Port]bool // nil for all
	sought []discover.PortID       // of the prior cabling, which were asked for and have no link now
	absent []string                // terms that match nothing
}

// has reports whether p was asked for.
func (s selection) has(p *discover.Port) bool { return s.ports == nil || s.ports[p] }

// singlePorts returns the ports that were named with /PORT.
func (s selection) singlePorts() (ports []*discover.Port) {
	for _, term := range s.terms {
		for _, m := range term.Matches {
			if term.HasPort {
				ports = append(ports, m.Port)
			}
		}
	}
	return ports
}

// targetFlags are a command's targets and its filter by type of node.
type targetFlags struct {
	targets []string
	types   []string
	cabling *discover.Fabric // what should be there, if that is known
}

func (t *targetFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&t.types, "type", nil, "only cables with an end on a node of this `TYPE`: switch, ca, router")
}

func (t *targetFlags) nodeTypes() ([]smp.NodeType, error) {
	types := make([]smp.NodeType, len(t.types))
	for i, name := range t.types {
		if err := types[i].UnmarshalText([]byte(name)); err != nil {
			return nil, fmt.Errorf("--type: %w", err)
		}
	}
	return types, nil
}

// find resolves the targets on f. Terms that match nothing are listed, not refused.
func (t *targetFlags) find(f *discover.Fabric) (selection, error) {
	s, err := t.resolve(f)
	if err != nil || s.ports == nil || t.cabling == nil {
		return s, err
	}
	// What was asked for and is not there at all shows only in the cabling.
	planned, err := t.resolve(t.cabling)
	if err != nil {
		return s, err
	}
	absent := map[string]bool{}
	for _, text := range s.absent {
		absent[text] = true
	}
	for _, term := range planned.terms {
		for _, m := range term.Matches {
			// A host that is booting has its factory description, but its own GUID.
			if n := f.Node(m.Node.GUID); n != nil && n.IsHost() && target.ShortName(n) == "" && !term.HasPort && slices.ContainsFunc(m.Ports(), planned.has) {
				for _, p := range n.Ports {
					s.ports[p], absent[term.Text] = true, false
				}
			}
		}
		for _, m := range term.Matches {
			for _, p := range m.Ports() {
				planned.ports[p] = planned.ports[p] && (!absent[term.Text] || term.Wildcard) // else reported by name
			}
		}
	}
	s.absent = slices.DeleteFunc(s.absent, func(text string) bool { return !absent[text] })
	for p := range t.cabling.Ports() {
		if now := f.Port(p.ID()); planned.ports[p] && p.Peer != nil && (now == nil || now.Peer == nil) {
			s.sought = append(s.sought, p.ID())
		}
	}
	return s, nil
}

func (t *targetFlags) resolve(f *discover.Fabric) (selection, error) {
	types, err := t.nodeTypes()
	if err != nil || len(t.targets)+len(types) == 0 {
		return selection{}, err
	}
	s := selection{scope: sweep.Named, ports: map[*discover.Port]bool{}}
	add := func(ports []*discover.Port) {
		for _, p := range ports {
			if len(types) == 0 || slices.Contains(types, p.Node.Type) {
				s.ports[p] = true
			}
		}
	}
	if len(t.targets) == 0 {
		s.scope = sweep.Matching
		add(slices.Collect(f.Ports()))
		return s, nil
	}
	index := target.NewIndex(f)
	for _, text := range t.targets {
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

// require is find for the commands to which a term that matches nothing is an error.
func (t *targetFlags) require(f *discover.Fabric) (selection, error) {
	s, err := t.find(f)
	if err != nil || len(s.absent) == 0 {
		return s, err
	}
	hint := "ibsweep discover --format table lists the names"
	if !f.Complete() {
		hint = "part of the fabric could not be seen: " + f.Describe(f.Gaps[0])
	}
	more := ""
	if len(s.absent) > 1 {
		more = fmt.Sprintf(", nor do %d more", len(s.absent)-1)
	}
	return s, fmt.Errorf("%q matches no node or port%s; %s", s.absent[0], more, hint)
}

// errNoCable keeps a judgement of nothing from coming out as OK.
var errNoCable = errors.New("what was asked for has no cable, and no errors")
