package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// maxEvents bounds the memory that a query without targets can use.
const maxEvents = 200_000

type historyJob struct {
	surveyFlags
	output                    outputFlags
	state, since, until, note string
	did                       health.Step
	paths, all                bool
}

func historyCommand() *cobra.Command {
	var j historyJob
	cmd := &cobra.Command{
		Use:   "history [TARGET...]",
		Short: "Show the history of cables: errors, findings and repairs",
		Long: `Print what the state directory has on record: errors, findings, clears, rechecks,
repairs, notes, and changes of cabling, modules and light. It needs no fabric.

A TARGET is as for sweep; serial:NUMBER also finds a module that was pulled. A TIME
is 2027-01-15, "2027-01-15 22:30" (both local), RFC 3339, or an age such as 36h or 7d.`,
		Example: `  ibsweep history leaf05/9
  ibsweep history leaf05/9 --did replace --note INC4711
  ibsweep history serial:MT2246FT01234 --format csv
  ibsweep history 'gpu[001-064]' --paths --since 2027-01-14T22:00 --until 2027-01-15T06:00`,
		RunE: j.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&j.state, "state", "", stateHelp)
	flags.StringVar(&j.since, "since", "", "only what happened from this `TIME` on")
	flags.StringVar(&j.until, "until", "", "only what happened up to this `TIME`")
	flags.BoolVar(&j.paths, "paths", false, "with hosts as targets, add every cable on a shortest path between them")
	flags.StringVar(&j.note, "note", "", "first add this `TEXT` to the history of the targets' cables")
	registerDid(cmd, &j.did)
	flags.BoolVar(&j.all, "all", false, "list every cable and event in the table, however many")
	j.output.register(cmd, report.Table, report.JSON, report.CSV)
	j.registerPlaces(flags)
	j.registerNameMap(flags)
	j.registerFabric(flags) // --sim and --ibsim change the default state directory.
	hideFabricFlags(cmd)
	return cmd
}

func (j *historyJob) run(cmd *cobra.Command, targets []string) error {
	return j.surveyFlags.run(cmd, func(s *survey.Surveyor) error {
		story := report.Story{Time: s.Now(), Simulated: j.simulated(), All: j.all}
		q, err := j.query(targets, story.Time)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("note") || j.did != "" {
			if err := s.Annotate(j.state, j.note, j.did, targets...); err != nil {
				return err
			}
		}
		story.Events, err = s.History(j.state, q)
		if err != nil {
			return err
		}
		story.Modules, err = s.Modules(j.state, q)
		if err != nil {
			return err
		}
		story.LastSweep, err = s.LastSweep(j.state)
		if err != nil {
			return err
		}
		if len(story.Events) == maxEvents {
			story.Notes = append(story.Notes, fmt.Sprintf("These are only the latest %d events; give targets, --since or --until.", maxEvents))
		}
		return j.output.write(cmd, story.Write)
	})
}

func (j *historyJob) query(targets []string, now time.Time) (q history.Query, err error) {
	q = history.Query{Targets: targets, Paths: j.paths, Newest: maxEvents}
	if q.Since, err = parsePast(j.since, now, false); err != nil {
		return q, fmt.Errorf("--since: %w", err)
	}
	if q.Until, err = parsePast(j.until, now, true); err != nil {
		return q, fmt.Errorf("--until: %w", err)
	}
	if !q.Until.IsZero() && q.Until.Before(q.Since) {
		return q, errors.New("--until is before --since")
	}
	return q, nil
}
