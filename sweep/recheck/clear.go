package recheck

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A Record holds a port's counters just before one Set clears them.
type Record struct {
	Time      time.Time  `json:"time"`
	At        health.End `json:"at"`
	Peer      health.End `json:"peer,omitzero"`
	Attribute string     `json:"attribute"` // the one about to be cleared

	// Both attributes are recorded, since clearing one may clear the other.
	Counters map[pma.Counter]uint64 `json:"counters"`
	Extended map[pma.Counter]uint64 `json:"extended,omitempty"`
}

// A Recorder returns nil only when a record would survive a crash. It is
// called concurrently.
type Recorder func(Record) error

// Clear clears both ends of each cable and sets its Outcome to Cleared or
// Failed. Before each Set it confirms that the LID still belongs to the port,
// reads again and records; afterwards it reads back. A port that fails stops no other.
func Clear(ctx context.Context, c *mad.Client, cables []*Cable, record Recorder) {
	eachEnd(cables, func(e *End) error { return (&clearer{End: e, client: c, record: record}).run(ctx) })
	for _, cable := range cables {
		cable.Outcome, cable.Message = Cleared, "cleared, and read back"
		if p := cable.Ends[0].Port; p.Cabled() && p.Peer == nil {
			cable.Outcome, cable.Message = Failed, "the other end does not answer, so it was not cleared"
		}
		cable.noteProblems("was not cleared")
	}
}

// eachEnd runs do on each end that has no Problem yet, and stores any error as its
// Problem. The ports of one switch take turns, so that no queueing separates a port's
// last reading from its Set. If the switch stops replying, its remaining ports fail too.
func eachEnd(cables []*Cable, do func(*End) error) {
	byLID := map[mad.LID][]*End{}
	for _, cable := range cables {
		for _, e := range cable.Ends {
			if e.Problem == "" {
				byLID[e.Port.LID] = append(byLID[e.Port.LID], e)
			}
		}
	}
	pool.Each(slices.Collect(maps.Values(byLID)), func(_ int, ends []*End) {
		silences := 0
		for _, e := range ends {
			err := mad.ErrTimeout
			if silences < 2 {
				err = do(e)
			}
			silences++
			if !errors.Is(err, mad.ErrTimeout) {
				silences = 0
			}
			if err != nil {
				e.Problem = err.Error()
			}
		}
	})
}

func (c *Cable) noteProblems(what string) {
	var problems []string
	for _, e := range c.Ends {
		if e.Problem != "" {
			problems = append(problems, fmt.Sprintf("%v %s: %s", e.Port, what, e.Problem))
		}
	}
	if problems != nil {
		c.Outcome, c.Message = Failed, strings.Join(problems, "; ")
	}
}

type clearer struct {
	*End
	client *mad.Client
	record Recorder
	agent  pma.Agent
}

// values are the counters to clear, in PortCounters and PortCountersExtended.
type values [2]pma.Values

func (c *clearer) run(ctx context.Context) (err error) {
	if c.agent, err = pma.Open(ctx, c.client, c.Port.LID); err != nil && !errors.As(err, new(mad.Status)) {
		return plain(err)
	}
	for _, attr := range []pma.Attribute{pma.PortCounters, pma.PortCountersExtended} {
		if c.agent.Capabilities.Counters(attr)&c.Counters() == 0 {
			continue
		}
		if err := c.clear(ctx, attr); err != nil {
			return err
		}
	}
	c.Cleared = clock.Now(ctx)
	return nil
}

// clear clears one attribute, and reads it back to learn whether the Set was
// applied. A retry starts over, and writes a record of its own.
func (c *clearer) clear(ctx context.Context, attr pma.Attribute) error {
	const maxSets = 3
	for sets := 1; ; sets++ {
		if err := confirm(ctx, c.client, c.Port); err != nil {
			return err
		}
		before, err := c.read(ctx)
		if err != nil {
			return plain(err)
		}
		if err := c.record(c.evidence(clock.Now(ctx), attr, before)); err != nil {
			return fmt.Errorf("its values could not be recorded: %w", err)
		}
		setErr := c.agent.Clear(ctx, attr, c.Port.Number, c.Counters())
		if errors.As(setErr, new(mad.Status)) {
			return plain(setErr)
		}
		erasedEarlier := c.erased
		c.erased = erasedEarlier || before[attr].Nonzero() != 0
		// Read back even after Ctrl-C, since the Set has been sent.
		after, err := c.read(context.WithoutCancel(ctx))
		if err != nil {
			return fmt.Errorf("it could not be read back: %w", plain(err))
		}
		c.After = after[0].Widen(after[1])
		if fell(before[attr], after[attr]) {
			return nil
		}
		c.erased = erasedEarlier
		switch {
		case sets < maxSets:
		case setErr == nil:
			return errors.New("it acknowledged the clear, but its counters did not fall")
		default:
			return plain(setErr)
		}
	}
}

// fell reports whether the change from before to after shows a clear. On a bad
// cable a counter may already be past its old value again, so it is enough that
// one fell and none stayed the same.
func fell(before, after pma.Values) bool {
	lower := before.Nonzero() == 0
	for c := range before.Nonzero().Each() {
		was, _ := before.Get(c)
		is, _ := after.Get(c)
		if is == was {
			return false
		}
		lower = lower || is < was
	}
	return lower
}

func (c *clearer) read(ctx context.Context) (v values, err error) {
	for attr := range v {
		if attr := pma.Attribute(attr); c.agent.Capabilities.Counters(attr)&c.Counters() != 0 {
			if v[attr], err = c.agent.Read(ctx, attr, c.Port.Number); err != nil {
				return v, err
			}
			v[attr] = v[attr].Only(c.Counters())
		}
	}
	return v, nil
}

func (c *clearer) evidence(now time.Time, attr pma.Attribute, v values) Record {
	return Record{now, health.EndOf(c.Port), health.EndOf(c.Port.Peer), attr.String(), v[0].Map(), v[1].Map()}
}

// confirm checks that p's LID still leads to p. It asks whoever has the LID.
// Some fabrics carry no SMPs by LID, and there it asks p for its LID instead.
func confirm(ctx context.Context, c *mad.Client, p *discover.Port) error {
	moved := fmt.Errorf("LID %d no longer belongs to it", p.LID)
	is := func(info smp.NodeInfo) bool {
		return info.GUID() == p.Node.GUID && info.PortGUID() == p.GUID
	}
	info, err := smp.GetNodeInfo(ctx, c, mad.Route{LID: p.LID})
	to, routed := p.Route()
	if err != nil && routed {
		if info, err = smp.GetNodeInfo(ctx, c, to); err == nil && is(info) {
			var port smp.PortInfo
			if port, err = smp.GetPortInfo(ctx, c, to, p.Addressed().Number, false); err == nil && port.Address().LID != p.LID {
				return moved
			}
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("its LID could not be confirmed: %w", plain(err))
	case !is(info):
		return moved
	}
	return nil
}

// plain drops the attribute and address from a query's error.
func plain(err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}
