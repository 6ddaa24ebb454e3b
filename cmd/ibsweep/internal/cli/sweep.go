package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

const targetHelp = `A TARGET is a GUID, lid:N or a name, optionally followed by /PORT, or else rack:NAME
or serial:NUMBER. Names may be Slurm hostlists (gpu[001-064]) and hold the
wildcards * and ?.`

const columnsHelp = "a plan's headings for device, port, device and port, as `A,B,C,D`"

func sweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep [TARGET...]",
		Short: "Check every cable and say what to fix",
		Long: `Discover every subnet of this host, and judge each cable (or the targets' cables):
its link, and the error counters, bit error rates and modules at both ends. Compare
firmware, and the shape of the fabric. It remembers each run, so that the next judges
only what is new and notices what has gone. It changes nothing on the fabric.

` + targetHelp,
		Example: `  ibsweep sweep
  ibsweep sweep --quick                  # counters and links alone
  ibsweep sweep 'leaf0[1-4]' --wait 1m   # are these taking errors now?
  ibsweep sweep --expect cabling.topo --format hostlist`,
	}
	new(sweepJob).register(cmd, "warning")
	return cmd
}

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo [TARGET...]",
		Short: "Sweep a simulated fabric that has a few faults",
		Long: `Sweep a simulated fat tree of 96 hosts that has a few realistic faults. It needs
no InfiniBand and no root. It is the same as: sweep --sim demo --fail-on never`,
		Example: `  ibsweep demo
  ibsweep demo --format json
  ibsweep recheck --sim demo --wait 2s   # other commands take --sim demo`,
	}
	job := new(sweepJob)
	job.register(cmd, "never")
	job.access.Sim = "demo"
	hideFabricFlags(cmd)
	return cmd
}

type sweepJob struct {
	surveyFlags
	opts   survey.SweepOptions
	report reportFlags
}

func (j *sweepJob) register(cmd *cobra.Command, fail failOn) {
	flags := cmd.Flags()
	j.report.register(cmd, fail)
	registerSkips(flags, &j.opts.Extras)
	registerOneRun(flags, &j.opts)
	registerSweep(flags, &j.opts)
	j.surveyFlags.register(flags)
	cmd.RunE = j.run
}

// registerSweep adds the flags that say what a sweep reads and compares.
func registerSweep(flags *pflag.FlagSet, opts *survey.SweepOptions) {
	registerState(flags, opts)
	registerComparison(flags, &opts.Comparison)
	registerTypes(flags, &opts.Selection)
	registerPaths(flags, &opts.Paths)
	registerExtras(flags, &opts.Extras, sweep.PerPort, sweep.PerNode, sweep.PerSubnet)
	flags.BoolVar(&opts.Traffic, "traffic", false, "also read traffic, find the roots of congestion, and rank the links that wait longest")
}

func registerState(flags *pflag.FlagSet, opts *survey.SweepOptions) {
	flags.StringVar(&opts.State, "state", "", stateHelp)
	flags.BoolVar(&opts.NoState, "no-state", false, "judge without earlier runs, and leave no trace")
}

func registerSkips(flags *pflag.FlagSet, e *survey.Extras) {
	flags.BoolVar(&e.Quick, "quick", false, "check only counters and links")
	flags.Var(skipFlag{&e.Skip}, "skip", "leave these out: "+joinSections(survey.Skippable(), ", "))
}

// registerOneRun adds the flags that make sense only for a sweep that ends.
func registerOneRun(flags *pflag.FlagSet, opts *survey.SweepOptions) {
	flags.Var(within(&opts.Wait, 0, 0, 24*time.Hour), "wait", "read, wait this long, read again and judge the increase")
	registerSave(flags, opts)
	flags.BoolVar(&opts.AcceptCabling, "accept-cabling", false, "accept the present cabling and shape as correct; a lost switch only as a target")
}

func registerSave(flags *pflag.FlagSet, opts *survey.SweepOptions) {
	flags.StringVar(&opts.Save, "save", "", "write a snapshot to `FILE`, compressed if it ends in .gz")
}

func registerComparison(flags *pflag.FlagSet, c *survey.Comparison) {
	flags.StringVar(&c.Baseline, "baseline", "", "judge the increase since this snapshot or ibdiagnet dump `FILE`")
	registerExpect(flags, c)
	flags.BoolVar(&c.Shape, "shape", false, "compare the rails, uplinks and tiers of similar devices, even with targets or --quick")
}

func registerExpect(flags *pflag.FlagSet, c *survey.Comparison) {
	flags.StringArrayVar(&c.Expect, "expect", nil, "the cabling that should be there: a plan, topology, snapshot or dump `FILE`; may be repeated")
	flags.StringSliceVar(&c.Columns, "columns", nil, columnsHelp)
}

func registerTypes(flags *pflag.FlagSet, sel *survey.Selection) {
	flags.Var(typesFlag{&sel.Types}, "type", "only cables with an end on a node of this type: switch, ca, router")
}

// registerExtras adds a flag for each optional section that is read from one of these subjects.
func registerExtras(flags *pflag.FlagSet, e *survey.Extras, subjects ...sweep.Subject) {
	for _, info := range sweep.Sections() {
		if info.Usage != "" && slices.Contains(subjects, info.Per) {
			flags.VarPF(sectionFlag{&e.Sections, info.Section}, string(info.Section), "", info.Usage).NoOptDefVal = "true"
		}
	}
	flags.BoolVar(&e.PerPort, "per-port", false, "read every port, even if its switch's summed counters (AllPortSelect) are zero")
}

func (j *sweepJob) run(cmd *cobra.Command, targets []string) error {
	j.report.all = j.report.all || j.opts.Traffic // The congestion ranking consists of Info findings.
	return j.runAs(cmd, targets, "sweep", (*survey.Surveyor).Sweep)
}

type sweeper func(*survey.Surveyor, context.Context, survey.SweepOptions) (*survey.Result, error)

func (j *sweepJob) runAs(cmd *cobra.Command, targets []string, kind string, job sweeper) error {
	j.opts.Targets = targets
	j.opts.TrafficCounters = j.report.format == report.Prometheus
	j.opts.AllCounters = j.report.ports
	return j.surveyFlags.run(cmd, func(s *survey.Surveyor) error {
		j.opts.Deliver = func(r *survey.Result) error {
			rep := reportOf(kind, r)
			if j.report.format == report.HTML {
				rep.Past = s.RecentPast(j.opts, r)
			}
			return j.report.print(cmd, rep)
		}
		return j.report.failOn.exit(job(s, cmd.Context(), j.opts))
	})
}
