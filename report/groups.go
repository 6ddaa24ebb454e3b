package report

import (
	"cmp"
	"math"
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

// groups arranges findings for reading, the most urgent first. Unless all is set,
// it cuts each kind to a screen and counts what it left out.
func groups(findings []health.Finding, all bool) []*group {
	type room struct {
		subjects int
		groups   []*group
	}
	var ordered []*group
	byAdvice := map[advice]*group{}
	rooms := map[kind]room{}
	subjects, counts := entries(slices.SortedStableFunc(slices.Values(findings), byUrgency)), map[kind]int{}
	sortWithinKinds(subjects)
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

// byUrgency puts the worst first, and among equals what is worsening, what is
// new, and then what is furthest over its limit.
func byUrgency(a, b health.Finding) int {
	return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.Rank, b.Rank), cmp.Compare(novelty(b), novelty(a)), cmp.Compare(excess(b), excess(a)))
}

func novelty(f health.Finding) int {
	switch {
	case f.Worsening:
		return 2
	case f.New:
		return 1
	}
	return 0
}

// excess returns a count divided by its limit. A fault without a count, such as a
// lost switch, ranks above any that has one.
func excess(f health.Finding) float64 {
	count := cmp.Or(f.Increase, f.Value)
	switch {
	case f.Counter == nil:
		return math.Inf(1)
	case count == nil || f.Limit == nil:
		return 0
	}
	return float64(*count) / max(*f.Limit, 1)
}

// sortWithinKinds breaks the ties of [byUrgency] by amount. Amounts of different kinds do
// not compare, so each kind keeps the places that it has.
func sortWithinKinds(subjects []entry) {
	ofKind := map[kind][]entry{}
	for _, e := range slices.SortedStableFunc(slices.Values(subjects), func(a, b entry) int {
		return cmp.Or(byUrgency(a[0], b[0]), cmp.Compare(amount(b[0]), amount(a[0])))
	}) {
		ofKind[kindOf(e[0])] = append(ofKind[kindOf(e[0])], e)
	}
	for i, e := range subjects {
		k := kindOf(e[0])
		subjects[i], ofKind[k] = ofKind[k][0], ofKind[k][1:]
	}
}

// amount returns how far a metric has passed its bound or else has risen, in its own unit.
func amount(f health.Finding) float64 {
	switch {
	case f.Reading != nil && f.Bound != nil:
		return math.Abs(*f.Reading - *f.Bound)
	case f.Metric != "" && f.Increase != nil:
		return float64(*f.Increase)
	}
	return 0
}
