package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/recheck"
	"github.com/ibsweep/ibsweep/sweep/state"
)

const selectionHelp = `It takes the cables that have a counter stuck or over a limit, among the targets'
if there are any. A target with /PORT is taken regardless. Both ends are cleared,
and every value is in the journal before it is erased. Traffic counters stay.

` + targetHelp

// A clearJob is what clear and recheck share.
type clearJob struct {
	survey
	output    outputFlags
	state     string
	dryRun    bool
	maxCables int
	named     []*discover.Port // those given with /PORT
}

func clearCommand() *cobra.Command {
	var j clearJob
	var history bool
	cmd := &cobra.Command{
		Use:   "clear [TARGET...]",
		Short: "Clear the error counters of faulty cables, on record",
		Long:  "Clear the error counters of faulty cables. It exits 0 if every clear was verified.\n\n" + selectionHelp,
		Example: `  ibsweep clear --dry-run
  ibsweep clear leaf05/9
  ibsweep clear --history node042`,
		RunE: func(cmd *cobra.Command, targets []string) error {
			if history {
				return j.history(cmd, targets)
			}
			r, err := j.run(cmd, targets, nil)
			if err != nil {
				return err
			}
			failed := slices.ContainsFunc(r.Cables, func(c *recheck.Cable) bool { return c.Outcome == recheck.Failed })
			// A target that could not be read has not been cleared either.
			unread := slices.ContainsFunc(r.Verdict.Findings, func(f health.Finding) bool { return f.Severity == health.Unknown })
			if failed || unread && (len(targets) > 0 || r.Verdict.Coverage.PortsRead == 0 || r.Snapshot.Fabric.Interrupted()) {
				return exitStatus(exitUnknown)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&history, "history", false, "print the journal instead of clearing")
	j.register(cmd)
	return cmd
}

func (j *clearJob) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&j.dryRun, "dry-run", "n", false, "print the plan and clear nothing")
	flags.Var(within(&j.maxCables, 64, 1, discover.MaxPorts), "max-cables", "refuse to clear more cables than this")
	flags.StringVar(&j.state, "state", "", "`DIR` of the journal and the baselines (default /var/lib/ibsweep for root, else in $XDG_STATE_HOME)")
	j.output.register(cmd, report.Table, report.JSON, report.Line)
	j.survey.register(cmd, defaultDeadline)
}

func (j *clearJob) stateDir() (string, error) {
	dir := j.state
	switch xdg := os.Getenv("XDG_STATE_HOME"); {
	case dir != "":
	case os.Geteuid() == 0:
		dir = "/var/lib/ibsweep"
	case filepath.IsAbs(xdg):
		dir = filepath.Join(xdg, "ibsweep")
	default:
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; give --state", err)
		}
		dir = filepath.Join(home, ".local", "state", "ibsweep")
	}
	return j.fabric.stateDir(dir), nil
}

// choose resolves the targets, and refuses a name that could mean the wrong switch.
func (j *clearJob) choose(f *discover.Fabric) (selection, error) {
	chosen, err := j.require(f)
	j.named = chosen.singlePorts()
	for _, term := range chosen.terms {
		var switches []string
		for _, m := range term.Matches {
			if m.Node.Type == smp.Switch {
				switches = append(switches, m.Node.GUID.String())
			}
		}
		if err == nil && !term.Wildcard && len(switches) > 1 {
			return chosen, fmt.Errorf("%q names %d switches; give the GUID of one, such as %s", term.Text, len(switches), switches[0])
		}
	}
	return chosen, err
}

// run sweeps, plans, clears, calls watch if it is set, and prints the result.
func (j *clearJob) run(cmd *cobra.Command, targets []string, watch func(*connection, *report.Report)) (r report.Report, err error) {
	if err := j.load(targets); err != nil {
		return r, err
	}
	j.options.WantedOnly = true
	path, err := j.stateDir()
	if err != nil {
		return r, err
	}
	var dir *state.Dir
	if !j.dryRun {
		if dir, err = state.Open(cmd.Context(), path, 0); err != nil {
			return r, fmt.Errorf("nothing was cleared: %w", err)
		}
		defer dir.Close()
	}
	memory, err := state.Load(path, time.Now())
	if err != nil {
		return r, err
	}
	c, err := j.fabric.connect(cmd)
	if err != nil {
		return r, err
	}
	defer c.close()
	snapshot, err := j.read(cmd, c, memory.Prior, j.choose, nil)
	if err != nil {
		return r, err
	}
	r = report.Report{Kind: cmd.Name(), Snapshot: snapshot, Color: j.output.color(cmd)}
	r.Cables = recheck.Plan(snapshot, j.thresholds, j.named...)
	r.Verdict = health.Judge(snapshot, j.thresholds)
	if len(r.Cables) > j.maxCables {
		tooMany := fmt.Errorf("%d cables would be cleared, more than %d; name fewer, or give --max-cables %[1]d", len(r.Cables), j.maxCables)
		if !j.dryRun {
			return r, tooMany
		}
		r.Verdict.Notes = append(r.Verdict.Notes, "The real run will refuse: "+tooMany.Error()+".")
	}
	if j.dryRun {
		r.Verdict.Notes = append(r.Verdict.Notes, "This is a dry run: nothing was cleared.")
	} else if len(r.Cables) > 0 {
		var cleared bool
		if cleared, err = j.clear(cmd.Context(), c, dir, memory, r.Cables); !cleared {
			return r, err
		}
		r.Verdict.Notes = append(r.Verdict.Notes, "The erased values are on record in "+smp.Printable(path)+"; ibsweep clear --history shows them.")
	}
	if watch != nil && !j.dryRun {
		_ = dir.Close() // the nightly sweep need not wait for the watch
		watch(c, &r)
	}
	r.Verdict = recheck.Summarize(r.Verdict, r.Cables)
	return r, errors.Join(j.output.write(cmd, r.Write), err, c.Err())
}

// clear clears the cables, if the journal can be opened, and resets their baselines.
func (j *clearJob) clear(ctx context.Context, c *connection, dir *state.Dir, memory *state.Memory, cables []*recheck.Cable) (tried bool, err error) {
	journal, err := dir.OpenJournal(operator())
	if err != nil {
		return false, err
	}
	ctx, cancel := j.fabric.reading(ctx)
	defer cancel()
	recheck.Clear(ctx, c.Client, cables, journal.Record)
	if err := journal.Close(); err != nil || memory.Prior.Samples == nil {
		return true, err
	}
	for _, cable := range cables {
		for _, e := range cable.Ends {
			if !e.Cleared.IsZero() {
				memory.Prior.Reset(e.Port.ID(), e.Counters(), e.Cleared)
			}
		}
	}
	return true, dir.Save(memory)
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
