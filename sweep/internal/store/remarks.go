package store

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// EncodeRemarks returns remarks as a snapshot carries them into a file.
func EncodeRemarks(remarks []health.Remark) (encoded []json.RawMessage) {
	for _, r := range remarks {
		if text, err := json.Marshal(r); err == nil { // A value that JSON cannot hold, such as an infinite rate, loses only this remark.
			encoded = append(encoded, text)
		}
	}
	return encoded
}

// DecodeRemarks returns the remarks of a saved snapshot. It may have been
// restricted to fewer cables than the sweep was about.
func DecodeRemarks(s *sweep.Snapshot) (remarks []health.Remark) {
	for _, text := range s.Remarks {
		var r health.Remark
		if json.Unmarshal(text, &r) != nil {
			continue // A later release wrote it.
		}
		f := &r.Finding
		if f.Reason == "" && f.LastDone != "" { // Format 2 does not say what was tried.
			r.Advice = strings.TrimSuffix(f.Action, " "+f.Command)
		}
		restore(f)
		printable(&r.Advice)
		f.Hosts = nil
		if r.Fate == health.Found || s.Scope == sweep.WholeFabric || s.Readings[f.At.ID()] != nil || readsNode(s, f.At) {
			remarks = append(remarks, r)
		}
	}
	return remarks
}

func readsNode(s *sweep.Snapshot, e health.End) bool {
	n := s.Fabric.Node(e.GUID)
	return e.Port == 0 && n != nil && slices.ContainsFunc(n.Ports, func(p *discover.Port) bool { return s.Reading(p) != nil })
}

// restore cleans a finding from a file, which anyone may have edited. If an older
// format gave it no reason, it gets its check's name as one.
func restore(f *health.Finding) {
	if f.Reason == "" {
		f.Reason, f.Remedy = health.Reason(f.Check), health.Remedy{Step: health.Inspect, Part: health.PartFabric}
	}
	printable(&f.Message, &f.Cause, &f.Action, &f.Command, &f.LastDone, &f.Silenced, &f.Subnet, &f.CableLabel, (*string)(&f.Check), (*string)(&f.Metric),
		(*string)(&f.Reason), (*string)(&f.Remedy.Step), (*string)(&f.Remedy.Part))
	printableEnds(&f.At, &f.Peer)
}
