package health

import (
	"cmp"
	"slices"
	"time"
)

// An Open is a finding of an earlier run that has not ended.
type Open struct {
	Finding Finding `json:"finding"`

	// Erased is when its counter was last found cleared without proof that the
	// fault had gone. Only an interval that begins then can give that proof.
	Erased time.Time `json:"doubted,omitzero"`

	// Mended says that a recheck found the cable quiet.
	Mended bool `json:"mended,omitempty"`
}

// An Answer is what a run can say of an open finding that it did not find again.
type Answer uint8

// The answers.
const (
	CannotTell Answer = iota // the run did not see enough of its subject
	NotProved                // its evidence was erased, and nothing since shows that the fault is gone
	JustErased               // as NotProved, and this run is the one that found the evidence erased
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
	if heir := onPresentDevice(pass, o.Finding); heir.At != o.Finding.At {
		if slices.ContainsFunc(e.Findings, func(f Finding) bool { return f.ID() == heir.ID() }) {
			return CannotTell
		}
		o.Finding = heir
	}
	if e.isSymptom(o.Finding) || stillUnplugged(pass, o.Finding) {
		return CannotTell
	}
	return check.Recheck(pass, o)
}

// onPresentDevice returns f as it would be found on the device that has replaced
// its own at the end of the same cable, or else as it is.
func onPresentDevice(pass *Pass, f Finding) Finding {
	known := pass.Prior.Cabling
	if f.At.Port == 0 || known == nil || known.Node(f.At.GUID) != nil || pass.Fabric.Node(f.At.GUID) != nil {
		return f
	}
	if far := pass.Fabric.Port(f.Peer.ID()); far != nil && far.Peer != nil {
		f.At = EndOf(far.Peer)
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
		case present:
		case r.Fate == Stands && e.policy.reportsUnconfirmed:
			v.Findings = append(v.Findings, e.unconfirmed(r))
		case r.Fate == Resolved:
			v.Resolved = append(v.Resolved, r.Finding)
		}
	}
}

// unconfirmed returns what is reported of a finding whose evidence has been erased. It drains nobody.
func (e *Examination) unconfirmed(r Remark) Finding {
	d := draft{Finding: r.Finding, advice: advice{
		r.Finding.Reason, Retest, PartCable,
		"Its counter was cleared or restarted, or the clock went back, so the lack of new errors proves nothing yet.",
		"Wait for the next sweep, or test it now with:", "recheck",
	}}
	d.Severity, d.Unconfirmed, d.Hosts, d.Wording = Warning, true, nil, Wording{}
	d.Silenced = e.pass.silenced[d.At.ID()]
	if !r.LastSeen.IsZero() {
		d.Message += "; seen on " + r.LastSeen.UTC().Format(time.DateOnly) + ", not retested yet"
	}
	e.policy.apply(e.pass, &d)
	return word(e.pass, d)
}
