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
	readOnly      bool

	borrowed sweep.Prior // the cabling, for a run that has a baseline of its own and saves nothing
}

// stateDir returns the directory of a job, or "" if it has none.
func (s *Surveyor) stateDir(opts SweepOptions) string {
	// A trial on a simulator, or on a copy of a host's sysfs, should leave no trace.
	trial := s.host.Simulated() || s.opts.Root != ""
	if opts.NoState || trial && opts.State == "" && s.opts.DefaultState == "" {
		return ""
	}
	dir, err := s.host.JournalDir(opts.State)
	s.warn(err)
	return dir
}

// borrowsState reports whether the job takes a baseline of its own, and so only looks at a directory.
func (opts SweepOptions) borrowsState() bool {
	return opts.slow || opts.State == "" && !opts.AcceptCabling && (opts.Baseline != "" || opts.Wait != 0)
}

// cablingOf returns the cabling that a directory remembers, and what has been accepted.
func cablingOf(known sweep.Prior) sweep.Prior {
	return sweep.Prior{Cabling: known.Cabling, Adapters: known.Adapters, Shape: known.Shape}
}

// openMemory opens the state of a sweep or a qualification, if it has any.
func (s *Surveyor) openMemory(opts SweepOptions, qualifying bool) (*memory, error) {
	// A disk error or a lock must not fail a host, or a run that did not name the directory,
	// unless the run's purpose is to change the state.
	m := &memory{optional: (qualifying || opts.State == "") && !opts.AcceptCabling}
	dir := s.stateDir(opts)
	if dir == "" {
		return m, nil
	}
	if opts.borrowsState() {
		known, err := store.Look(dir)
		s.warn(err)
		// A cable that flaps every few minutes slows a job, and is quiet in most waits. Only a baseline shows it.
		if prior := known.Prior(); opts.slow && err == nil && len(prior.Samples) > 0 {
			m.Memory, m.readOnly, known.Warn = known, true, s.warn
		} else {
			m.borrowed = cablingOf(prior)
		}
		return m, nil
	}
	role := store.FullSweep
	if qualifying || !opts.whole() {
		role = store.PartialRun
	}
	known, err := store.Open(dir, role)
	switch {
	case err == nil:
		m.Memory, known.Warn = known, s.warn
	case m.optional:
		m.err = fmt.Errorf("judged without the state: %w", err)
		// What can be read of it still shows a lost switch. A host is not held to what it could never correct.
		if !qualifying {
			prior, _ := store.Peek(dir) // That failure has just been told.
			m.borrowed = cablingOf(prior)
		}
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
		return m.borrowed
	}
	return m.Prior()
}

// complete sets what s is compared with, now that it has been read. If AcceptCabling
// was given and fails, s is judged and remembered as on any other run.
func (m *memory) complete(s *sweep.Snapshot, accept bool) (*sweep.Snapshot, []health.Accepted, error) {
	if m.Memory != nil {
		s = m.AddErased(s)
	}
	if accept {
		return m.Accept(s)
	}
	return s, nil, nil
}

func (m *memory) track(s *sweep.Snapshot, e *health.Examination) []health.Remark {
	if m.Memory == nil {
		return nil
	}
	return m.Track(s, e)
}

func (m *memory) save(s *sweep.Snapshot) error {
	if m.Memory == nil || m.readOnly {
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
