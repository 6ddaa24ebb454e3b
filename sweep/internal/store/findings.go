package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

type openFinding struct {
	Finding    health.Finding `json:"finding"`
	LastSeen   time.Time      `json:"last_seen"`
	Qualifying bool           `json:"qualifying,omitempty"` // a qualification found it

	// Doubted is when its counter was last found cleared without proof that the
	// fault had gone. Only an interval that begins then can give that proof.
	Doubted time.Time `json:"doubted,omitzero"`

	// Mended says that a recheck found the cable quiet.
	Mended bool `json:"mended,omitempty"`
}

// decodeFinding reports as not known a finding about a counter that this build lacks.
func decodeFinding(text json.RawMessage) (o openFinding, known bool, err error) {
	err = json.Unmarshal(text, &o)
	if err != nil && namesUnknownCounter(text) {
		return openFinding{}, false, nil // It is no damage.
	}
	makePrintable(&o.Finding)
	return o, true, err
}

func namesUnknownCounter(text json.RawMessage) bool {
	var named struct {
		Finding struct {
			Counter string `json:"counter"`
		} `json:"finding"`
	}
	if json.Unmarshal(text, &named) != nil || named.Finding.Counter == "" {
		return false
	}
	return new(pma.Counter).UnmarshalText([]byte(named.Finding.Counter)) != nil
}

// makePrintable cleans a finding from a file, which anyone may have edited.
func makePrintable(f *health.Finding) {
	texts := []*string{&f.Message, &f.Cause, &f.Action, &f.Command, &f.LastDone, &f.Silenced, &f.Subnet, (*string)(&f.Check), (*string)(&f.Metric)}
	for _, end := range []*health.End{&f.At, &f.Peer} {
		texts = append(texts, &end.Name, &end.Label, &end.Shown)
	}
	for _, text := range texts {
		*text = smp.Printable(*text)
	}
}

// keyOf returns the identity by which the history knows f.
func keyOf(f health.Finding) string { return f.ID().String() }

// inOrder returns findings in an order that is the same on every run.
func inOrder(open map[health.FindingID]openFinding) []openFinding {
	return slices.SortedFunc(maps.Values(open), func(a, b openFinding) int {
		if order := cmp.Or(cmp.Compare(a.Finding.At.Name, b.Finding.At.Name), a.Finding.At.ID().Compare(b.Finding.At.ID())); order != 0 {
			return order
		}
		return cmp.Compare(keyOf(a.Finding), keyOf(b.Finding))
	})
}

// failing reports whether f is a fault, even one that is silenced.
func failing(f health.Finding) bool { return f.Severity > health.Info || f.Silenced != "" }

// Track completes v, the verdict on s by t, with what earlier runs knew. It marks
// each finding as new or says since when it has been failing, sharpens the advice,
// and lists what has resolved. It also adds the findings that a cleared counter
// would hide, so the status can rise.
//
// It returns s with those additions on board, for saving: see [Recall].
func (m *Memory) Track(s *sweep.Snapshot, t *health.Thresholds, v *health.Verdict) *sweep.Snapshot {
	var alarms []*health.Finding
	present := map[health.FindingID]bool{}
	for i := range v.Findings {
		f := &v.Findings[i]
		present[f.ID()] = true
		if failing(*f) {
			m.compare(f, s)
			alarms = append(alarms, f)
		}
	}
	m.warn(m.advise(s, alarms))
	m.tracked, m.ended = nil, nil
	var remarks []remark
	for _, f := range alarms {
		o := openFinding{Finding: *f, LastSeen: s.Time, Qualifying: s.Qualifying}
		if old := m.open[f.ID()]; !f.New && isRerun(old, s.Time) {
			// The next night is compared with the last night, not with this look.
			o = old
			o.Finding.Episode = f.Episode
		}
		m.tracked = append(m.tracked, o)
		remarks = append(remarks, remark{Finding: *f})
	}
	for _, o := range inOrder(m.open) {
		if !present[o.Finding.ID()] && !m.accepted.covers(o.Finding) {
			remarks = append(remarks, m.settle(o, s, v)...)
		}
	}
	apply(remarks, s, t, v)
	return withRemarks(s, remarks)
}

func isRerun(o openFinding, now time.Time) bool { return now.Sub(o.LastSeen).Abs() < baselineAge }

// compare marks f by what is known of it from earlier runs.
func (m *Memory) compare(f *health.Finding, s *sweep.Snapshot) {
	const longestTrend = 6
	o, known := m.open[f.ID()]
	if !known || o.Mended {
		f.Since, f.New = s.Time.Truncate(time.Second), true
		return
	}
	old := o.Finding
	f.Since, f.Episode, f.Trend = old.Since, old.Episode, old.Trend
	if isRerun(o, s.Time) {
		f.Worsening = old.Worsening
		return
	}
	if old.Increase != nil && f.PerHour != nil {
		f.Trend = append(slices.Clone(old.Trend[max(len(old.Trend)-longestTrend+1, 0):]), *old.Increase)
	}
	if o.Qualifying != s.Qualifying && f.Limit == nil {
		old.Severity = f.Severity // The two jobs rank the same fault differently.
	}
	f.Worsening = worse(*f, old)
}

// worse reports whether a fault has grown by more than it varies from night to night.
func worse(f, old health.Finding) bool {
	switch {
	case f.Silenced != "" || old.Silenced != "":
		return false
	case f.Severity != old.Severity:
		return f.Severity == health.Critical && old.Severity == health.Warning
	case f.PerHour != nil && old.PerHour != nil:
		return *f.PerHour >= 2**old.PerHour && f.Increase != nil && old.Increase != nil && *f.Increase > *old.Increase
	case f.Reading != nil && old.Reading != nil && f.Check == health.CheckBER:
		return *f.Reading >= 10**old.Reading
	}
	return false
}

// settle decides about an open finding that the verdict lacks: it has resolved,
// or it stands though nothing shows it, or this run cannot tell.
func (m *Memory) settle(o openFinding, s *sweep.Snapshot, v *health.Verdict) []remark {
	f := o.Finding
	f.New, f.Worsening, f.Hosts = false, false, nil
	heir := onPresentDevice(f, s)
	if passed, ok := s.BitErrors(heir.At.ID()); ok && !o.Mended && tooFewToShow(passed, f) {
		if passed.Interval || s.Qualifying || hasBitErrors(v, heir.At) {
			return nil
		}
		return []remark{{Finding: unproved(f), Fate: stands}}
	}
	if !v.Checked(heir) || stillUnplugged(heir, s) || heir.At != f.At && hasFinding(v, heir.ID()) {
		return nil
	}
	if hiddenByClear(f) && !o.Mended {
		change, measured := s.Change(heir.At.ID(), *f.Counter)
		if o.Doubted.After(s.Time) || change.Cleared || change.Stepped {
			o.Doubted = s.Time
			m.tracked = append(m.tracked, o)
		}
		proved := measured && s.Time.Sub(change.Since) >= baselineAge && !change.Since.Before(o.Doubted.Add(-baselineAge/4))
		switch {
		case f.Check == health.CheckSaturated && o.Doubted.IsZero(): // A clear on record is its remedy.
		case change.AtLeast && change.Increase == 0: // It is stuck, which is a finding of its own.
			return nil
		case proved && !change.Cleared && !change.WasDown && !excusedByDrop(heir, s):
		case o.Doubted.IsZero() || s.Qualifying: // What is merely not disproved holds up no job.
			return nil
		default:
			return []remark{{Finding: unproved(f), Fate: stands}}
		}
	}
	m.ended = append(m.ended, f.ID())
	return []remark{{Finding: f, Fate: resolved}}
}

// hiddenByClear reports whether a clear would hide f, and not mend it. The nights
// that a chronic finding rests on outlive any clear.
func hiddenByClear(f health.Finding) bool {
	return f.Counter != nil && f.Check.Watch() == health.WatchErrors && f.Check != health.CheckChronic
}

// tooFewToShow reports whether f is an error rate that so few bits could well have
// passed without an error, as they may just after a clear or a restart.
func tooFewToShow(passed sweep.BitErrors, f health.Finding) bool {
	const expected = 10 // So many errors fail to make a rate once in 360 times.
	return f.Check == health.CheckBER && f.Reading != nil && passed.Time < baselineAge && passed.Bits**f.Reading < expected
}

func hasBitErrors(v *health.Verdict, at health.End) bool {
	return slices.ContainsFunc(v.Findings, func(f health.Finding) bool { return f.Check == health.CheckBER && f.At.ID() == at.ID() })
}

// onPresentDevice returns f as it would be found on the device that has replaced
// its own at the end of the same cable, or else as it is.
func onPresentDevice(f health.Finding, s *sweep.Snapshot) health.Finding {
	if f.At.Port == 0 || s.Prior.Cabling == nil || s.Prior.Cabling.Node(f.At.GUID) != nil || s.Fabric.Node(f.At.GUID) != nil {
		return f
	}
	if far := s.Fabric.Port(f.Peer.ID()); far != nil && far.Peer != nil {
		f.At = health.EndOf(far.Peer)
	}
	return f
}

// excusedByDrop reports whether f is about discards, which went unjudged because its link dropped.
func excusedByDrop(f health.Finding, s *sweep.Snapshot) bool {
	near, _ := s.Change(f.At.ID(), pma.LinkDownedCounter)
	far, _ := s.Change(f.Peer.ID(), pma.LinkDownedCounter)
	return *f.Counter == pma.PortXmitDiscards && near.Increase+far.Increase > 0
}

func hasFinding(v *health.Verdict, id health.FindingID) bool {
	return slices.ContainsFunc(v.Findings, func(f health.Finding) bool { return f.ID() == id })
}

// stillUnplugged reports whether f is about a cable that now has no link, and so has not been mended.
func stillUnplugged(f health.Finding, s *sweep.Snapshot) bool {
	if f.At.Port == 0 || f.Peer.Port == 0 || f.Expected || f.Check.Watch() == health.WatchDoubt {
		return false
	}
	for _, end := range []health.End{f.At, f.Peer} {
		if p := s.Fabric.Port(end.ID()); p != nil && p.Cabled() {
			return false
		}
	}
	return true
}

// unproved returns what is reported of a finding whose evidence has been erased.
func unproved(f health.Finding) health.Finding {
	f.Severity, f.Silenced = health.Warning, ""
	if f.Check == health.CheckSaturated {
		f.Message = fmt.Sprintf("%v was stuck on %v", f.Counter, f.At)
	}
	f.Message += " when last measured; nothing has shown it to be well since"
	f.Cause = "Its counter was cleared or restarted, or the clock went back, so the quiet proves nothing yet."
	f.Action = "Wait for the next sweep, which can tell."
	if f.Command != "" {
		f.Action = "Wait for the next sweep, which can tell, or look now with: " + f.Command
	}
	return f
}
