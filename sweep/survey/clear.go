package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/store"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// DefaultMaxCables is the most cables that are cleared at once, unless [ClearOptions] says more.
const DefaultMaxCables = 64

// ClearOptions tune [Surveyor.Clear] and [Surveyor.Recheck].
type ClearOptions struct {
	// Targets narrow the choice of cables. One with /PORT is taken even if nothing has tripped.
	Targets []string

	// Extras are read before, and those that can show errors are watched too.
	Extras

	// State holds the journal and the baselines. By default it is /var/lib/ibsweep
	// for root, and else in $XDG_STATE_HOME.
	State string
	Note  string      // shown in the cables' history
	Did   health.Step // the repair that was made, one of [history.Repairs]; later advice follows it

	DryRun    bool // plan, and clear nothing
	MaxCables int  // refuse to clear more
}

// Clear journals and clears the error counters at both ends of each cable that has
// a counter stuck or over a limit.
func (s *Surveyor) Clear(ctx context.Context, opts ClearOptions) (*Result, error) {
	return s.clear(ctx, opts, nil)
}

// AsLongAsNeeded is a wait in which the cables' old errors would have come about ten times, from one minute to ten.
const AsLongAsNeeded time.Duration = -1

// Recheck is [Surveyor.Clear], after which it waits and tells whether the errors
// have returned. If ctx ends during the wait, it reports what is known so far.
func (s *Surveyor) Recheck(ctx context.Context, opts ClearOptions, wait time.Duration) (*Result, error) {
	return s.clear(ctx, opts, &wait)
}

func (s *Surveyor) clear(ctx context.Context, opts ClearOptions, wait *time.Duration) (*Result, error) {
	ctx = s.host.WithClock(ctx)
	log, err := s.openClearLog(opts)
	if err != nil {
		return nil, err
	}
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	policy := health.Clearing
	if wait != nil {
		policy = health.Rechecking
	}
	o, err := s.observe(ctx, c, log.prior, request{choose: opts.choose, options: opts.options(policy, health.Targets, s.opts.Thresholds)})
	if err != nil {
		return nil, err
	}

	result := &Result{Snapshot: o.Snapshot, Verdict: s.examine(ctx, o.Snapshot, policy, o.Duration).Verdict(nil)}
	plans := make([][]*recheck.Cable, len(o.parts))
	for i, part := range o.parts {
		plans[i] = recheck.Plan(part, s.opts.Thresholds, o.chosen.singlePorts(part.Fabric)...)
	}
	result.Cables = slices.Concat(plans...)
	if wait != nil {
		recheck.SpareDown(result.Cables)
	}
	tooMany := opts.checkCount(len(result.Cables))
	switch {
	case opts.DryRun:
		if tooMany != nil {
			result.note("The real run will refuse: " + tooMany.Error() + ".")
		}
		result.note("This is a dry run: nothing was cleared.")
	case tooMany != nil:
		return nil, tooMany
	case len(result.Cables) == 0 && opts.Did != "":
		result.note("No cable was cleared, so the repair is not on record. Name its cable with /PORT.")
	case len(result.Cables) > 0:
		var tried bool
		tried, err = log.clearOnRecord(o, result.Cables, func(record recheck.Recorder) { s.clearPlans(ctx, o, plans, record) })
		if !tried {
			return nil, err
		}
		if slices.ContainsFunc(result.Cables, (*recheck.Cable).Erased) {
			result.note("The erased values are on record in " + smp.Printable(log.path) + "; ibsweep clear --history shows them.")
		}
		if wait != nil {
			recheck.Expect(result.Cables, slices.Concat(result.Verdict.Findings, store.OpenFindings(log.path)))
			if *wait == AsLongAsNeeded {
				*wait = recheck.WaitFor(result.Cables)
			}
			s.watchPlans(ctx, o, plans, *wait, result)
			err = errors.Join(err, log.rechecked(ctx, o, result.Cables))
		}
	}
	result.Verdict = recheck.Summarize(result.Verdict, result.Cables)
	return result, errors.Join(err, c.err())
}

func (r *Result) note(text string) { r.Verdict.Notes = append(r.Verdict.Notes, text) }

func (opts ClearOptions) checkCount(cables int) error {
	if most := cmp.Or(opts.MaxCables, DefaultMaxCables); cables > most {
		return fmt.Errorf("%d cables would be cleared, more than %d; name fewer, or give --max-cables %[1]d", cables, most)
	}
	return nil
}

// choose resolves the targets, and refuses a name that could mean the wrong switch.
func (opts ClearOptions) choose(f, cabling *discover.Fabric) (selection, error) {
	chosen, err := Selection{Targets: opts.Targets}.require(f, cabling)
	if err != nil {
		return chosen, err
	}
	for _, term := range chosen.terms {
		var switches []mad.GUID
		chassis := map[mad.GUID]bool{}
		for _, m := range term.Matches {
			if n := m.Node; n.Type == smp.Switch && !chassis[n.Chassis()] {
				chassis[n.Chassis()], switches = true, append(switches, n.GUID)
			}
		}
		if _, _, tagged := target.CutTag(term.Text); !tagged && !term.Wildcard && len(switches) > 1 {
			return chosen, fmt.Errorf("%q names %d switches; give the GUID of one, such as %v", term.Text, len(switches), switches[0])
		}
	}
	return chosen, nil
}

// clearPlans clears each subnet's cables.
func (s *Surveyor) clearPlans(ctx context.Context, o *observation, plans [][]*recheck.Cable, record recheck.Recorder) {
	ctx, cancel := s.reading(ctx, DefaultDeadline)
	defer cancel()
	pool.Each(plans, func(i int, cables []*recheck.Cable) { recheck.Clear(ctx, o.subnets[i].client, cables, record) })
}

// watchPlans watches the cables of all subnets concurrently.
func (s *Surveyor) watchPlans(ctx context.Context, o *observation, plans [][]*recheck.Cable, wait time.Duration, result *Result) {
	var once sync.Once
	pool.Each(plans, func(i int, cables []*recheck.Cable) {
		recheck.Watch(ctx, o.subnets[i].client, o.parts[i], s.opts.Thresholds, cables, func(ctx context.Context) {
			if !s.pause(ctx, wait) {
				once.Do(func() { result.Verdict.Findings = append(result.Verdict.Findings, waitCutShort(wait)) })
			}
		})
	})
}

func waitCutShort(wait time.Duration) health.Finding {
	return health.Finding{
		Severity: health.Unknown, Check: health.CheckUnread, Reason: "cut-short", Remedy: health.Remedy{Step: health.Retest, Part: health.PartCable},
		Message: "the wait was cut short, so the verdicts cover less than " + wait.String(),
	}.Advised("The run was interrupted.", "Watch these cables again with ibsweep sweep --wait.", "")
}
