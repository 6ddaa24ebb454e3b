package survey

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/store"
)

// A memory is the use that a sweep or a qualification makes of a state directory.
type memory struct {
	surveyor   *Surveyor
	known      *store.Memory // nil if there is no state, or none that can be used
	accepting  bool
	dispensing bool   // trouble with the state is only mentioned
	trouble    string // why there is none that can be used
}

// recall opens the state of a sweep or a qualification, if it has any.
func (s *Surveyor) recall(opts SweepOptions, qualifying bool) (*memory, error) {
	// A host's fitness must not hang on a disk or a lock, unless the run is there to change the state.
	m := &memory{surveyor: s, accepting: opts.AcceptCabling, dispensing: qualifying && !opts.AcceptCabling}
	if opts.State == "" && opts.AcceptCabling {
		return nil, errors.New("--accept-cabling needs --state")
	}
	if opts.State == "" {
		return m, nil
	}
	role := store.Keeper
	if qualifying || opts.Guest || !opts.whole() {
		role = store.Guest
	}
	known, err := store.Open(s.host.StateDir(opts.State), role)
	switch {
	case err == nil:
		m.known, known.Warn = known, s.warn
	case m.dispensing:
		m.trouble = smp.Printable("judged without the state: " + err.Error())
	default:
		return nil, err
	}
	return m, nil
}

// close lets other runs use the directory. It may be called again.
func (m *memory) close() {
	if m.known != nil {
		_ = m.known.Close() // The lock ends with the process in any case.
	}
}

func (m *memory) prior() sweep.Prior {
	if m.known == nil {
		return sweep.Prior{}
	}
	return m.known.Prior()
}

// accept settles what o is to be compared with, now that it has been read. If its
// cabling cannot be accepted as was asked, o is judged and remembered as on any other run.
func (m *memory) accept(o *observation) (err error) {
	if m.known != nil {
		o.Snapshot = m.known.Corroborate(o.Snapshot)
	}
	if m.accepting {
		o.Snapshot, err = m.known.Accept(o.Snapshot)
	}
	return err
}

// track adds to v what is new, what is not, and what has resolved.
func (m *memory) track(o *observation, v *health.Verdict) {
	if m.trouble != "" {
		v.Notes = append(v.Notes, "This was "+m.trouble+".")
		m.surveyor.warn(errors.New(m.trouble))
	}
	if m.known != nil {
		o.Snapshot = m.known.Track(o.Snapshot, m.surveyor.opts.Thresholds, v)
	}
}

// learn moves the state on, once the report is out.
func (m *memory) learn(o *observation) error {
	if m.known == nil {
		return nil
	}
	err := m.known.Save(o.Snapshot)
	if err != nil && m.dispensing {
		m.surveyor.warn(fmt.Errorf("the state was not saved: %w", err))
		return nil
	}
	return err
}

// chooseForSweep resolves a sweep's targets. One that is gone can still have its loss accepted.
func (opts SweepOptions) chooseForSweep(f, cabling *discover.Fabric) (selection, error) {
	chosen, err := opts.require(f, cabling)
	if err == nil || !opts.AcceptCabling || cabling == nil || len(chosen.absent) == 0 {
		return chosen, err
	}
	remembered, _ := opts.resolve(cabling) // It has just accepted these targets.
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
