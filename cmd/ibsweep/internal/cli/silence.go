package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

type silenceJob struct {
	surveyFlags
	opts              survey.SilenceOptions
	output            outputFlags
	span, from, until string
	list, end         bool
}

func silenceCommand() *cobra.Command {
	var j silenceJob
	cmd := &cobra.Command{
		Use:   "silence [TARGET...]",
		Short: "Silence cables or nodes during a maintenance",
		Long: `Make the findings on the targets info for a while, so that they raise no alarm and
drain no host. A silence is kept in the state directory, and ends by itself. It
needs no fabric, and does not stop a recheck or a clear that names the cable.

A TARGET is as for sweep. A TIME is 2027-01-15, "2027-01-15 22:30" (both local) or
RFC 3339.`,
		Example: `  ibsweep silence leaf05/9 --for 4h --reason CHG-1234
  ibsweep silence rack:N1 --expect plan.xlsx --from 2027-01-15T22:00 --for 6h --reason CHG-1235
  ibsweep silence --list
  ibsweep silence leaf05/9 --end`,
		RunE: j.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&j.span, "for", "", "how long it lasts: a `DURATION` such as 90m, 4h or 2d")
	flags.StringVar(&j.until, "until", "", "the `TIME` at which it ends")
	flags.StringVar(&j.from, "from", "", "the `TIME` at which it begins (default now)")
	flags.StringVar(&j.opts.Reason, "reason", "", "`TEXT` to show with each silenced finding")
	flags.BoolVar(&j.list, "list", false, "print the silences that have not ended")
	flags.BoolVar(&j.end, "end", false, "end the targets' silences now")
	flags.StringVar(&j.opts.State, "state", "", stateHelp)
	cmd.MarkFlagsMutuallyExclusive("for", "until", "list", "end")
	cmd.MarkFlagsMutuallyExclusive("from", "list", "end")
	j.output.register(cmd, report.Table, report.JSON)
	j.registerPlaces(flags)
	j.registerNameMap(flags)
	j.registerFabric(flags) // --sim and --ibsim change the default state directory.
	hideFabricFlags(cmd)
	return cmd
}

func (j *silenceJob) run(cmd *cobra.Command, targets []string) error {
	if j.list == (len(targets) > 0) {
		return errors.New("give either targets or --list")
	}
	j.opts.Targets = targets
	return j.surveyFlags.run(cmd, func(s *survey.Surveyor) (err error) {
		out := report.Silences{Time: s.Now(), Simulated: j.simulated()}
		switch {
		case j.list:
			out.Done = "in force or to come"
			out.List, err = s.Silences(j.opts.State)
		case j.end:
			out.Done = "ended"
			out.List, err = s.EndSilences(j.opts.State, targets...)
		default:
			out.Done = "set"
			if err = j.parseTimes(out.Time); err == nil {
				out.List, err = s.Silence(j.opts)
			}
		}
		if err != nil {
			return err
		}
		return j.output.write(cmd, out.Write)
	})
}

func (j *silenceJob) parseTimes(now time.Time) (err error) {
	if j.opts.From, err = parseTime(j.from, false); err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	if j.opts.Until, err = parseTime(j.until, true); err != nil {
		return fmt.Errorf("--until: %w", err)
	}
	switch span, ok := parseSpan(j.span); {
	case !j.opts.Until.IsZero():
	case j.span == "":
		return errors.New("a silence must end: give --for or --until")
	case !ok:
		return fmt.Errorf("--for: %q is not a duration such as 90m, 4h or 2d", j.span)
	default:
		j.opts.Until = cmp.Or(j.opts.From, now).Add(span)
	}
	return nil
}
