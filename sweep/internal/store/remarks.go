package store

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A remark is one thing that the state adds to a verdict.
type remark struct {
	Finding health.Finding `json:"finding"`
	Fate    fate           `json:"fate,omitempty"`
}

// A fate says what has become of a finding.
type fate string

const (
	found    fate = ""         // the verdict has it, and it gets its marks
	stands   fate = "stands"   // the verdict lacks it, and gets it
	resolved fate = "resolved" // it has ended
)

// withRemarks returns a copy of s that carries remarks into a file.
func withRemarks(s *sweep.Snapshot, remarks []remark) *sweep.Snapshot {
	annotated := *s
	annotated.Prior.Remarks = nil
	for _, r := range remarks {
		if text, err := json.Marshal(r); err == nil {
			annotated.Prior.Remarks = append(annotated.Prior.Remarks, text)
		}
	}
	return &annotated
}

// Recall completes v, the verdict on a saved snapshot by t, as [Memory.Track]
// completed the live one. It needs no state directory.
func Recall(s *sweep.Snapshot, t *health.Thresholds, v *health.Verdict) {
	var remarks []remark
	for _, text := range s.Prior.Remarks {
		var r remark
		if json.Unmarshal(text, &r) != nil {
			continue // A later release wrote it.
		}
		makePrintable(&r.Finding)
		r.Finding.Hosts = nil
		// The report may be asked about fewer cables than the sweep was.
		if r.Fate == found || s.Scope == sweep.WholeFabric || v.Checked(r.Finding) {
			remarks = append(remarks, r)
		}
	}
	apply(remarks, s, t, v)
}

func apply(remarks []remark, s *sweep.Snapshot, t *health.Thresholds, v *health.Verdict) {
	if len(remarks) == 0 {
		return
	}
	index := map[health.FindingID]int{}
	for i, f := range v.Findings {
		index[f.ID()] = i
	}
	var standing []health.Finding
	for _, r := range remarks {
		i, present := index[r.Finding.ID()]
		switch {
		case present && r.Fate == found:
			copyMarks(&v.Findings[i], r.Finding)
		case present:
		case r.Fate == stands:
			standing = append(standing, r.Finding)
		case r.Fate == resolved:
			v.Resolved = append(v.Resolved, r.Finding)
		}
	}
	if standing != nil {
		addStanding(standing, s, t, v)
	}
}

func copyMarks(f *health.Finding, from health.Finding) {
	f.Since, f.New, f.Episode = from.Since, from.New, from.Episode
	f.Worsening, f.Trend = from.Worsening, from.Trend
	if from.LastDone != "" && f.Command == from.Command {
		f.LastDone, f.Action = from.LastDone, from.Action
	}
}

func addStanding(findings []health.Finding, s *sweep.Snapshot, t *health.Thresholds, v *health.Verdict) {
	silenced := health.Silenced(s, t)
	for _, f := range findings {
		f.Silenced = silenced[f.At.ID()]
		if f.Silenced != "" {
			f.Severity = health.Info
		}
		v.Findings = append(v.Findings, f)
		if f.Severity <= health.Info {
			continue
		}
		v.Status = max(v.Status, f.Severity)
		for i, subnet := range v.Subnets {
			if subnet.Source == f.Subnet || f.Subnet == "" {
				v.Subnets[i].Status = max(subnet.Status, f.Severity)
			}
		}
	}
	slices.SortStableFunc(v.Findings, func(a, b health.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
}
