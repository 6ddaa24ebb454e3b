package survey

import (
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/store"
)

// A memory is a job's use of a state directory.
type memory struct {
	*store.Memory       // nil if there is no state, or none that can be used
	err           error // why the state cannot be used
	optional      bool  // an error from the state is only a warning
}

// openMemory opens the state of a sweep or a qualification, if it has any.
func (s *Surveyor) openMemory(opts SweepOptions, qualifying bool) (*memory, error) {
	// A disk error or a lock must not fail a host, unless the run's purpose is to change the state.
	m := &memory{optional: qualifying && !opts.AcceptCabling}
	if opts.State == "" {
		return m, nil
	}
	role := store.FullSweep
	if qualifying || !opts.whole() {
		role = store.PartialRun
	}
	known, err := store.Open(s.host.StateDir(opts.State), role)
	switch {
	case err == nil:
		m.Memory, known.Warn = known, s.warn
	case m.optional:
		m.err = fmt.Errorf("judged without the state: %w", err)
	default:
		return nil, err
	}
	return m, nil
}

// close lets other runs use the directory.
func (m *memory) close() {
	if m.Memory != nil {
		_ = m.Close() // The lock ends with the process in any case.
	}
}

func (m *memory) prior() sweep.Prior {
	if m.Memory == nil {
		return sweep.Prior{}
	}
	return m.Prior()
}

// complete sets what s is compared with, now that it has been read. If AcceptCabling
// was given and fails, s is judged and remembered as on any other run.
func (m *memory) complete(s *sweep.Snapshot, accept bool) (*sweep.Snapshot, error) {
	if m.Memory != nil {
		s = m.AddErased(s)
	}
	if accept {
		return m.Accept(s)
	}
	return s, nil
}

func (m *memory) track(s *sweep.Snapshot, e *health.Examination) []health.Remark {
	if m.Memory == nil {
		return nil
	}
	return m.Track(s, e)
}

func (m *memory) save(s *sweep.Snapshot) error {
	if m.Memory == nil {
		return nil
	}
	err := m.Save(s)
	if err != nil && m.optional {
		m.Warn(fmt.Errorf("the state was not saved: %w", err))
		return nil
	}
	return err
}

// chooseForSweep resolves a sweep's targets. With AcceptCabling, a target may be a node that is gone.
func (opts SweepOptions) chooseForSweep(f, cabling *discover.Fabric) (selection, error) {
	chosen, err := opts.require(f, cabling)
	if err == nil || !opts.AcceptCabling || cabling == nil || len(chosen.absent) == 0 {
		return chosen, err
	}
	remembered, _ := opts.resolve(cabling) // These targets were parsed without error just above.
	if slices.ContainsFunc(chosen.absent, func(text string) bool { return slices.Contains(remembered.absent, text) }) {
		return chosen, err
	}
	chosen.absent = nil
	for p := range cabling.Ports() {
		if remembered.has(p) && p.Peer != nil && f.Port(p.ID()) == nil {
			chosen.sought = append(chosen.sought, p.ID())
			chosen.ports[p.Peer.ID()] = true
		}
	}
	return chosen, nil
}
