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
	types, err := t.nodeTypes()
	if err != nil || len(t.targets)+len(types) == 0 {
		return selection{}, err
	}
	s := selection{scope: sweep.Named, ports: map[*discover.Port]bool{}}
	if len(t.targets) == 0 {
		s.scope = sweep.Matching
		for p := range f.Ports() {
			s.ports[p] = true
		}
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
			for _, p := range m.Ports() {
				s.ports[p] = true
			}
		}
	}
	slices.Sort(s.absent)
	s.absent = slices.Compact(s.absent)
	for p := range s.ports {
		if len(types) > 0 && !slices.Contains(types, p.Node.Type) {
			delete(s.ports, p)
		}
	}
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
