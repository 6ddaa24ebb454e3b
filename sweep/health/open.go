package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// An Open is a finding of an earlier run that has not ended.
type Open struct {
	Finding    Finding   `json:"finding"`
	LastSeen   time.Time `json:"last_seen"`
	Qualifying bool      `json:"qualifying,omitempty"` // a qualification found it

	// Erased ends the last interval that could prove nothing: its counter was cleared,
	// or its link was down or idle. Only the time since then can give proof.
	Erased time.Time `json:"doubted,omitzero"`
	// Cleared is when its counter was last found cleared by another tool.
	Cleared time.Time `json:"cleared,omitzero"`
	// Recurred is when its errors last came at about their old rate, though within the limits.
	Recurred time.Time `json:"recurred,omitzero"`
	// Mended says that a recheck found the cable quiet.
	Mended bool `json:"mended,omitempty"`
}

// After returns o once a run at some time has given an answer that leaves it open.
func (o Open) After(answer Answer, now time.Time) Open {
	switch answer {
	case JustErased:
		o.Erased, o.Cleared = now, now
	case Interrupted:
		o.Erased = now
	case Recurred:
		o.Recurred = now
	case CannotTell, NotProved, Superseded, Gone:
	}
	return o
}

// An Answer is what a run can say of an open finding that it did not find again.
type Answer uint8

// The answers.
const (
	CannotTell  Answer = iota // the run did not see enough of its subject
	NotProved                 // nothing shows yet that the fault is gone
	Recurred                  // as NotProved, and some of its errors have come again
	Interrupted               // as NotProved, and its link was down or idle, or the interval is not known
	JustErased                // as NotProved, and another tool has cleared its counter
	Superseded                // another finding of the run is about the same fault
	Gone
)

func goneIf(seenWell bool) Answer {
	if seenWell {
		return Gone
	}
	return CannotTell
}

// Recheck asks the check of an open finding, which is not among e's, whether it has ended.
func (e *Examination) Recheck(o Open) Answer {
	pass, check := e.pass, checkNamed(o.Finding.Check)
	if e.cutShort || check.Recheck == nil || !e.policy.runs(check.Name) || !check.canRun(pass) {
		return CannotTell
	}
	o.Finding = onPresentDevice(pass, o.Finding)
	leak := o.Finding
	if leak.Check == CheckCounter {
		leak.Check = CheckChronic
	}
	switch f := o.Finding; {
	case e.failing[f.ID()] || e.failing[leak.ID()]: // It is on a new device, or has sunk to a slow leak.
		return Superseded
	case e.isSymptom(f):
		return CannotTell
	case !o.Qualifying && hasLeft(pass, f):
		return Gone
	case !stillUnplugged(pass, f):
		return check.Recheck(pass, o)
	case seenUnplugged(pass, f) && !o.Mended && !e.faulty[f.At.ID()] && !e.faulty[f.Peer.ID()]:
		return Interrupted // A bad cable that has died is no better.
	}
	return CannotTell
}

// PresentPeer returns the far end of an open finding's cable, on the device that has replaced it if one has.
// By that the cable is still known once the near end is replaced too.
func (e *Examination) PresentPeer(f Finding) End {
	if now := e.pass.present(f.Peer.ID()); now != nil && now.Node.GUID != f.Peer.GUID {
		return EndOf(now)
	}
	return f.Peer
}

// hasLeft reports whether f is about a device that is neither on the fabric nor remembered, as one that was replaced.
func hasLeft(pass *Pass, f Finding) bool {
	known := pass.Prior.Cabling
	return f.At.GUID != 0 && !f.Expected && known != nil && !pass.Prior.Required && pass.sawEverything() && len(pass.Unswept) == 0 &&
		pass.Fabric.Node(f.At.GUID) == nil && known.Node(f.At.GUID) == nil
}

// seenUnplugged reports whether f is a fault of a cable that the run is about, and one of whose ends was seen down.
func seenUnplugged(pass *Pass, f Finding) bool {
	return (f.Check.Watch() != WatchNothing || f.Reason == deadRail.reason) && slices.ContainsFunc([]End{f.At, f.Peer}, func(e End) bool {
		p := pass.present(e.ID())
		return p != nil && p.State == smp.Down && (pass.Scope == sweep.WholeFabric || pass.Reading(p) != nil)
	})
}

// onPresentDevice returns f as it would be found on the device that has replaced
// its own at the end of the same cable, or else as it is.
func onPresentDevice(pass *Pass, f Finding) Finding {
	known := pass.Prior.Cabling
	if f.At.Port == 0 || known == nil || pass.Fabric.Node(f.At.GUID) != nil {
		return f
	}
	// The cabling has the old device until the run that first sees its replacement is saved.
	now := pass.present(f.At.ID())
	for _, far := range []*discover.Port{pass.Fabric.Port(f.Peer.ID()), known.Port(f.Peer.ID())} {
		if now == nil && known.Node(f.At.GUID) == nil && far != nil && far.Peer != nil {
			now = pass.Fabric.Port(far.Peer.ID())
		}
	}
	if now != nil {
		f.At = EndOf(now)
	}
	return f
}

// stillUnplugged reports whether f is about a cable that now has no link, and so has not been mended.
func stillUnplugged(pass *Pass, f Finding) bool {
	if f.At.Port == 0 || f.Peer.Port == 0 || f.Expected || f.Check.Watch() == WatchUnseen {
		return false
	}
	return !slices.ContainsFunc([]End{f.At, f.Peer}, func(e End) bool {
		p := pass.Fabric.Port(e.ID())
		return p != nil && p.Cabled()
	})
}

// A Remark is one thing that a state directory adds to a verdict.
type Remark struct {
	Finding Finding `json:"finding"`
	Fate    Fate    `json:"fate,omitempty"`

	Tried    Tried     `json:"tried,omitempty"`    // of one that was Found
	LastSeen time.Time `json:"last_seen,omitzero"` // of one that Stands

	// Advice stands in for Tried in snapshots of format 2, which have only the sentence.
	Advice string `json:"advice,omitempty"`
}

// A Fate says what has become of a finding.
type Fate string

// The fates.
const (
	Found    Fate = ""         // the run has it, and it gets the remark's dates and trend
	Stands   Fate = "stands"   // the run could neither confirm nor clear it
	Resolved Fate = "resolved" // it has ended
)

func (e *Examination) addRemarks(v *Verdict, remarks []Remark) {
	index := map[FindingID]int{}
	for i, f := range v.Findings {
		index[f.ID()] = i
	}
	for _, r := range remarks {
		i, present := index[r.Finding.ID()]
		switch {
		case present && r.Fate == Found:
			f, from := &v.Findings[i], r.Finding
			f.Since, f.New, f.Episode = from.Since, from.New, from.Episode
			f.Worsening, f.Trend, f.LastDone = from.Worsening, from.Trend, from.LastDone
			f.adviseAfter(r.Tried)
			f.setAction(cmp.Or(r.Advice, f.Wording.Action))
		case present && r.Fate == Stands && e.policy.reportsUnconfirmed && !v.Findings[i].Failing():
			v.Findings[i] = e.unconfirmed(r)
		case present:
		case r.Fate == Stands && e.policy.reportsUnconfirmed:
			v.Findings = append(v.Findings, e.unconfirmed(r))
		case r.Fate == Resolved:
			v.Resolved = append(v.Resolved, r.Finding)
		}
	}
}

// unconfirmed returns what is reported of a finding that was not found again, nor shown to have ended. It drains nobody.
func (e *Examination) unconfirmed(r Remark) Finding {
	r.Finding = onPresentDevice(e.pass, r.Finding)
	d := draft{Finding: r.Finding, advice: advice{
		r.Finding.Reason, Retest, PartCable,
		"Nothing shows yet that it has ended. That takes a time without errors, with the link up and in use, and no counter cleared.",
		"Wait for the next sweep, or test it now with:", "recheck",
	}}
	status := "not retested yet"
	if stillUnplugged(e.pass, r.Finding) {
		status = "and that cable has no link now"
		d.advice = advice{r.Finding.Reason, Replace, PartCable, "The cable has died, or was pulled, or its host is off.", "Replace the cable.", ""}.orAccept()
	}
	d.Severity, d.Unconfirmed, d.Hosts, d.Wording = Warning, true, nil, Wording{}
	d.Silenced = e.pass.silenced[d.At.ID()]
	if !r.LastSeen.IsZero() {
		d.Message += "; seen on " + r.LastSeen.UTC().Format(time.DateOnly) + ", " + status
	}
	e.policy.apply(e.pass, &d)
	return word(e.pass, d)
}
