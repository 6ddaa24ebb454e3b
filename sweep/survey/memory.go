package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"time"

	"github.com/ibsweep/ibsweep/internal/clock"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/recheck"
	"github.com/ibsweep/ibsweep/sweep/state"
)

// lockPatience is how long a qualification waits for another to finish with the state.
const lockPatience = 500 * time.Millisecond

// A memory is one job's use of a state directory. The zero memory knows and keeps nothing.
type memory struct {
	path  string
	dir   *state.Dir // nil if it is only read
	known *state.Memory
}

// recall opens the state of a sweep or a qualification, if it has any.
func (s *Surveyor) recall(ctx context.Context, opts SweepOptions, qualifying bool) (*memory, error) {
	switch {
	case opts.AcceptCabling && (opts.State == "" || !opts.whole()):
		return nil, errors.New("--accept-cabling is about the whole fabric: it needs --state, and takes no target or --type")
	case opts.State == "":
		return &memory{}, nil
	}
	var patience time.Duration
	if qualifying {
		patience = lockPatience
	}
	m := &memory{path: s.host.StateDir(opts.State)}
	var err error
	if m.dir, err = state.Open(ctx, m.path, patience); err != nil {
		return nil, err
	}
	if m.known, err = state.Load(m.path, clock.Now(ctx)); err != nil {
		m.close()
		return nil, err
	}
	if opts.AcceptCabling {
		m.known.ForgetCabling()
	}
	return m, nil
}

// recallForClear opens the state that holds the journal. A dry run only reads it.
func (s *Surveyor) recallForClear(ctx context.Context, opts ClearOptions) (*memory, error) {
	path, err := s.host.JournalDir(opts.State)
	if err != nil {
		return nil, err
	}
	m := &memory{path: path}
	if !opts.DryRun {
		if m.dir, err = state.Open(ctx, path, 0); err != nil {
			return nil, fmt.Errorf("nothing was cleared: %w", err)
		}
	}
	if m.known, err = state.Load(path, clock.Now(ctx)); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

// close lets other runs use the directory. It may be called again.
func (m *memory) close() {
	if m.dir != nil {
		_ = m.dir.Close() // The lock ends with the process in any case.
	}
}

func (m *memory) prior() sweep.Prior {
	if m.known == nil {
		return sweep.Prior{}
	}
	return m.known.Prior
}

// track adds to v what is new, what is not, and what has resolved.
func (m *memory) track(o *observation, v *health.Verdict) {
	if m.known != nil {
		m.known.Track(o.Snapshot, v)
	}
}

// learn moves the state on, once the report is out.
func (m *memory) learn(o *observation) error {
	if m.known == nil {
		return nil
	}
	if o.Prior.Samples != nil {
		m.known.Prior.Samples = o.Prior.Samples // with the first reading of a wait
	}
	m.known.Learn(o.Snapshot)
	return m.dir.Save(m.known)
}

// clearOnRecord calls clearAll if the journal can be opened, and then resets the
// baselines of the cables. It reports whether clearAll was called.
func (m *memory) clearOnRecord(cables []*recheck.Cable, clearAll func(recheck.Recorder)) (tried bool, err error) {
	journal, err := m.dir.OpenJournal(operator())
	if err != nil {
		return false, err
	}
	clearAll(journal.Record)
	if err := journal.Close(); err != nil || m.known.Prior.Samples == nil {
		return true, err
	}
	for _, cable := range cables {
		for _, e := range cable.Ends {
			if !e.Cleared.IsZero() {
				m.known.Prior.Reset(e.Port.ID(), e.Counters(), e.Cleared)
			}
		}
	}
	return true, m.dir.Save(m.known)
}

// operator names who is running this, and through sudo for whom.
func operator() string {
	name := "uid " + strconv.Itoa(os.Geteuid())
	if u, err := user.Current(); err == nil {
		name = cmp.Or(u.Username, name)
	}
	if behind := os.Getenv("SUDO_USER"); behind != "" && behind != name {
		return behind + " as " + name
	}
	return name
}
