package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

type reportJob struct {
	survey // its files and targets only
	prior  priorFlags
	report reportFlags
}

func reportCommand() *cobra.Command {
	var j reportJob
	cmd := &cobra.Command{
		Use:   "report SNAPSHOT [TARGET...]",
		Short: "Judge a saved snapshot, with no fabric",
		Long: `Judge and render a snapshot from --save. The snapshot holds the baseline and the
cabling that the live run had, so the same thresholds give the same findings.`,
		Example: `  ibsweep report tonight.json.gz
  ibsweep report tonight.json.gz --baseline last-week.json.gz
  ibsweep report tonight.json.gz --thresholds strict.yaml --format csv`,
		Args: cobra.MinimumNArgs(1),
		RunE: j.run,
	}
	j.report.register(cmd, "warning")
	j.prior.register(cmd)
	j.targetFlags.register(cmd)
	j.thresholdsFile.register(cmd.Flags())
	j.nameMap.register(cmd.Flags())
	return cmd
}

func (j *reportJob) run(cmd *cobra.Command, args []string) error {
	if err := j.load(args[1:]); err != nil {
		return err
	}
	s, err := sweep.Load(args[0])
	if err != nil {
		return err
	}
	j.names.Apply(s.Fabric)
	if s.Prior, err = j.prior.over(s.Prior, j.names, s.Simulated, s.Time); err != nil {
		return err
	}
	j.cabling = s.Prior.Cabling
	chosen, err := j.require(s.Fabric)
	if err != nil {
		return err
	}
	if chosen.ports != nil {
		for p := range chosen.ports {
			if p.Cabled() && s.Reading(p) == nil {
				return errors.New("the snapshot was taken of other targets, and lacks some of these")
			}
		}
		s.Absent, s.Sought = nil, chosen.sought
		if s.Restrict(chosen.scope, chosen.has); len(s.Readings) == 0 {
			return errNoCable
		}
	}
	var verdict health.Verdict
	if s.Qualifying {
		if verdict = health.Qualify(s, j.thresholds); !cmd.Flags().Changed("fail-on") {
			j.report.failOn = "critical" // as it was in the live run
		}
	} else {
		verdict = health.Judge(s, j.thresholds)
	}
	err = j.report.print(cmd, report.Report{Kind: "report", Snapshot: s, Verdict: verdict})
	return cmp.Or(err, j.report.failOn.exit(verdict.Status))
}
