package report

import (
	"slices"

	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// These limits on subjects and groups keep each kind of finding to about a screen.
const (
	subjectsOfKind = 10
	groupsOfKind   = 3

	// This many subjects fit a screen even if each has a group of its own.
	fewOfKind = 6
)

// A kind identifies similar findings, which share one screen of the table.
type kind struct {
	severity health.Severity
	check    health.CheckName
	counter  pma.Set
	metric   health.Metric
}

func kindOf(f health.Finding) kind {
	k := kind{severity: f.Severity, check: f.Check, metric: f.Metric}
	if f.Counter != nil {
		k.counter = pma.Of(*f.Counter)
	}
	return k
}

// A group is the cables or nodes whose worst findings have one cause and one action.
type group struct {
	advice
	entries []entry
	hidden  int // similar subjects that were left out for lack of room
}

type advice struct {
	severity      health.Severity
	cause, action string
}

func adviceOf(f health.Finding) advice {
	return advice{f.Severity, f.Wording.Cause, f.Wording.Action}
}

// groups arranges findings for reading, in the order of each group's worst. Unless all is set,
// it cuts each kind to a screen and counts what it left out.
func groups(findings []health.Finding, all bool) []*group {
	type room struct {
		subjects int
		groups   []*group
	}
	var ordered []*group
	byAdvice := map[advice]*group{}
	rooms := map[kind]room{}
	subjects, counts := entries(findings), map[kind]int{}
	for _, e := range subjects {
		counts[kindOf(e[0])]++
	}
	for _, e := range subjects {
		a, k := adviceOf(e[0]), kindOf(e[0])
		g, used := byAdvice[a], rooms[k]
		if !all && counts[k] > fewOfKind && (used.subjects == subjectsOfKind || g == nil && len(used.groups) >= groupsOfKind) {
			used.groups[len(used.groups)-1].hidden++
			continue
		}
		if g == nil {
			g = &group{advice: a}
			byAdvice[a] = g
			ordered = append(ordered, g)
		}
		g.entries = append(g.entries, e)
		if !slices.Contains(used.groups, g) {
			used.groups = append(used.groups, g)
		}
		used.subjects++
		rooms[k] = used
	}
	return ordered
}
