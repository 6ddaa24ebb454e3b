package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A repair is a job of the report, with what tells it from the others.
type repair struct {
	entry
	id       string
	at, peer health.End // in the same order, whichever end the worst finding is at
}

// repairMetrics keep a job's identity apart from its sentences, so that an alert
// lasts while findings come and go at either end, and their wording changes.
func (r Report) repairMetrics(m *metricWriter) {
	all := repairs(r.Verdict.Findings)
	key := func(job repair) labels { return labels(nil).with("source", r.Snapshot.Source).with("repair", job.id) }
	m.gauge("repair", "A cable, or a part of a node, that needs repair. The value counts its findings.")
	for _, job := range all {
		worst := job.entry[0]
		m.add(float64(len(job.entry)), key(job).withEnds(job.at, job.peer).with("subnet", worst.Subnet).with("severity", worst.Severity.String()))
	}
	// The message is left out: its counts would make a new series at every refresh.
	m.gauge("repair_info", "What to tell the person who makes a repair. Always 1.")
	for _, job := range all {
		worst := job.entry[0]
		m.add(1, key(job).with("subject", job.ends()).with("reasons", job.reasons()).
			with("place", job.first(health.Finding.Where)).with("modules", job.first(health.Finding.Modules)).
			with("cause", worst.Cause).with("action", worst.Action))
	}
}

// repairs returns the jobs, worst first. What is unknown is no job, and must not
// hide a warning about the same cable, which it outranks.
func repairs(findings []health.Finding) []repair {
	faults := lists.Filter(findings, func(f health.Finding) bool { return f.Severity == health.Warning || f.Severity == health.Critical })
	var all []repair
	index := map[string]int{}
	for _, e := range entries(faults) {
		job := repairOf(e)
		if i, seen := index[job.id]; seen { // Without a GUID, entries may be alike.
			all[i].entry = append(all[i].entry, e...)
			continue
		}
		index[job.id], all = len(all), append(all, job)
	}
	return all
}

func repairOf(e entry) repair {
	f := e[0]
	job := repair{entry: e, at: f.At}
	if i := slices.IndexFunc(e, func(f health.Finding) bool { return f.Peer.Port != 0 }); i >= 0 {
		f = e[i]
		if job.at, job.peer = f.At, f.Peer; f.Cable() != f.At.ID() {
			job.at, job.peer = f.Peer, f.At
		}
	}
	switch {
	case job.at.GUID == 0:
		job.id = strings.Join(lists.Filter([]string{string(f.Reason), job.at.String(), f.Subnet}, func(s string) bool { return s != "" }), "/")
	case job.at.Port == 0:
		job.id = fmt.Sprintf("%v/%s", job.at.GUID, f.Remedy.Part)
	default:
		job.id = fmt.Sprintf("%v/%d", job.at.GUID, job.at.Port)
	}
	return job
}

// reasons lists those of the entry's findings, each once.
func (e entry) reasons() string {
	var reasons []string
	for _, f := range e {
		if !slices.Contains(reasons, string(f.Reason)) {
			reasons = append(reasons, string(f.Reason))
		}
	}
	return strings.Join(reasons, ", ")
}
