package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/state"
)

// priorFlags name files to compare a snapshot with.
type priorFlags struct{ baseline, expect string }

func (p *priorFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.baseline, "baseline", "", "judge the increase since this snapshot `FILE`")
	cmd.Flags().StringVar(&p.expect, "expect", "", "the cabling that should be there: an ibnetdiscover or snapshot `FILE`")
}

// over returns prior with what the files say in place of its own.
func (p *priorFlags) over(prior sweep.Prior, names target.NameMap, simulated bool, now time.Time) (sweep.Prior, error) {
	if p.baseline != "" {
		old, err := sweep.Load(p.baseline)
		switch {
		case err != nil:
			return prior, err
		case old.Simulated != simulated:
			return prior, fmt.Errorf("%s cannot be the baseline: one fabric is simulated and the other real", p.baseline)
		case old.Time.After(now):
			return prior, fmt.Errorf("%s cannot be the baseline: it is from %s, which is later", p.baseline, old.Time.Format(time.RFC3339))
		}
		prior = sweep.Prior{}
		if prior.Add(old); old.Scope != sweep.LocalHost {
			prior.Cabling = old.Fabric
		}
	}
	if p.expect != "" {
		var err error
		if prior.Cabling, err = readCabling(p.expect); err != nil {
			return prior, err
		}
		prior.Required = true
	}
	if prior.Cabling != nil {
		names.Apply(prior.Cabling)
	}
	return prior, nil
}

// memoryFlags carry knowledge from one run to the next.
type memoryFlags struct {
	priorFlags
	state, save   string
	wait          time.Duration
	acceptCabling bool

	// Set by open, with --state.
	dir    *state.Dir
	memory *state.Memory
}

func (m *memoryFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&m.state, "state", "", "keep baselines in `DIR`, and judge what is new since")
	flags.Var(within(&m.wait, 0, 0, 24*time.Hour), "wait", "read, wait this long, read again and judge the increase")
	flags.StringVar(&m.save, "save", "", "write a snapshot to `FILE`, compressed if it ends in .gz")
	m.priorFlags.register(cmd)
}

// open locks the state, if there is any, and returns what is known so far.
func (m *memoryFlags) open(cmd *cobra.Command, s *survey, patience time.Duration) (prior sweep.Prior, err error) {
	switch {
	case m.baseline != "" && (m.state != "" || m.wait != 0):
		return prior, errors.New("--baseline cannot be combined with --state or --wait, which bring their own")
	case m.acceptCabling && (m.state == "" || len(s.targets)+len(s.types) > 0):
		return prior, errors.New("--accept-cabling is about the whole fabric: it needs --state, and takes no target or --type")
	case m.state != "":
		path := s.fabric.stateDir(m.state)
		if m.dir, err = state.Open(cmd.Context(), path, patience); err != nil {
			return prior, err
		}
		if m.memory, err = state.Load(path, time.Now()); err != nil {
			return prior, err
		}
		if m.acceptCabling {
			m.memory.ForgetCabling()
		}
		prior = m.memory.Prior
	}
	return m.over(prior, s.names, s.fabric.simulated(), time.Now())
}

func (m *memoryFlags) close() {
	if m.dir != nil {
		_ = m.dir.Close() // the lock ends with the process in any case
	}
}

// conclude prints rep and keeps what the flags ask for. The state moves on
// only after the report is out, so that no finding is lost with it.
func (m *memoryFlags) conclude(rep report.Report, show func(report.Report) error) error {
	if m.memory != nil {
		m.memory.Track(rep.Snapshot, &rep.Verdict)
	}
	var saveErr error
	if m.save != "" {
		saveErr = rep.Snapshot.Save(m.save)
	}
	if err := show(rep); err != nil || m.memory == nil {
		return errors.Join(err, saveErr)
	}
	if rep.Snapshot.Prior.Samples != nil {
		m.memory.Prior.Samples = rep.Snapshot.Prior.Samples // with the first reading of a --wait
	}
	m.memory.Learn(rep.Snapshot)
	return errors.Join(saveErr, m.dir.Save(m.memory))
}
