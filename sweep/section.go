package sweep

import (
	"errors"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// A Section is one kind of thing that is read from a port, a node or a subnet. More may be added.
type Section string

// SectionShape is the comparison of like parts of the fabric. It needs no reading but the discovery.
const SectionShape Section = "shape"

// A Subject is what a section is read from.
type Subject uint8

// The subjects.
const (
	PerPort Subject = iota
	PerNode
	PerSubnet
)

// SectionInfo describes a section to the checks and to the command line.
type SectionInfo struct {
	Section Section
	Per     Subject

	// Class is the management class of its queries. An agent that has stopped replying
	// in a class is not waited for again, for this section or for another.
	Class mad.Class

	// What and Query word a failure: "its WHAT could not be read", "does not answer QUERY queries".
	What, Query string

	// Advisory marks a section that only explains other findings. Failing to read it is not a finding.
	Advisory bool

	// Usage is the help of the flag that adds the section to a sweep, if there is one.
	Usage string
}

// Sections describes every section, in the order in which they are read.
func Sections() (infos []SectionInfo) {
	for _, c := range collectors {
		infos = append(infos, c.SectionInfo)
	}
	return infos
}

// Outcomes hold the outcome of each requested section.
type Outcomes map[Section]Outcome

// with returns a copy of o, which may be shared, with one more outcome.
func (o Outcomes) with(section Section, outcome Outcome) Outcomes {
	more := Outcomes{}
	maps.Copy(more, o)
	more[section] = outcome
	return more
}

// sharedOutcomes has one map for each combination, since a map takes more memory than the reading that holds it.
type sharedOutcomes []Outcomes

// with is [Outcomes.with], but returns a known map if it can.
func (known *sharedOutcomes) with(o Outcomes, section Section, outcome Outcome) Outcomes {
	wanted := make(Outcomes, 8) // This one stays on the stack.
	maps.Copy(wanted, o)
	wanted[section] = outcome
	for _, other := range *known {
		if other[section] == outcome && maps.Equal(wanted, other) {
			return other
		}
	}
	o = o.with(section, outcome)
	*known = append(*known, o)
	return o
}

// sanitize cleans outcomes that come from a file.
func (o Outcomes) sanitize() {
	for section, outcome := range o {
		o[section] = Outcome(smp.Printable(string(outcome)))
	}
}

// An Outcome is the result of asking for a section: it was read, the device does
// not support it, or it is unread, and then the Outcome is the [Reason].
type Outcome string

// The outcomes that are not a [Reason].
const (
	NotAsked    Outcome = ""
	WasRead     Outcome = "read"
	Unsupported Outcome = "unsupported"
	TooLarge    Outcome = "too-large" // for the defaults, so it was left out
)

// Unread returns why the section should have been read and was not, or "".
func (o Outcome) Unread() Reason {
	if o == NotAsked || o == WasRead || o == Unsupported || o == TooLarge {
		return ""
	}
	return Reason(o)
}

func outcomeOf(reason Reason) Outcome {
	if reason == "" {
		return WasRead
	}
	return Outcome(reason)
}

// Outcome returns the outcome of a section on r's port. If r is nil, no section was requested.
func (r *Reading) Outcome(section Section) Outcome {
	switch {
	case r == nil:
		return NotAsked
	case section == SectionCounters:
		return outcomeOf(r.Unread)
	}
	return r.Sections[section]
}

// Has reports whether the run asked for a section.
func (s *Snapshot) Has(section Section) bool { return slices.Contains(s.Sections, section) }

// Named reports whether the run asked for a section by name, and not only by default.
func (s *Snapshot) Named(section Section) bool {
	return s.Has(section) && !slices.Contains(s.Implied, section)
}

// BestEffort reports whether a section gets one try, and may fail without a finding. That holds
// for the defaults of a host's own check, since a job waits for it and the host may lack the key.
// It holds too for another tool's file, which was made with options of its own.
func (s *Snapshot) BestEffort(section Section) bool {
	return (s.Scope == LocalHost || s.Origin != Swept) && slices.Contains(s.Implied, section)
}

// AddSections lists some more sections as asked for.
func (s *Snapshot) AddSections(sections ...Section) {
	s.Sections = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Sections, sections))))
}

// A Reason says why something was not read. More may be added.
type Reason string

// The reasons.
const (
	Silent        Reason = "silent"
	Refused       Reason = "refused"
	Nonsense      Reason = "nonsense"
	NoLID         Reason = "no-lid"
	DuplicateLID  Reason = "duplicate-lid"
	LIDChanged    Reason = "lid-changed"      // since discovery, so the answer may be another node's
	Changing      Reason = "changing"         // the subnet manager kept rewriting it, or cables were moved
	NotActive     Reason = "not-active"       // the port itself
	LocalInactive Reason = "local-not-active" // the port that the sweep ran from
	Interrupted   Reason = "interrupted"
	Unreadable    Reason = "unreadable"   // in sysfs
	NotRecorded   Reason = "not-recorded" // in a dump
	OtherVendor   Reason = "other-vendor" // which does not offer the vendor class
)

var errChanged = errors.New("the fabric has changed since discovery")

// reasonFor returns the reason that corresponds to a query's error.
func reasonFor(err error) Reason {
	var status mad.Status
	switch {
	case err == nil:
		return ""
	case errors.Is(err, mad.ErrTimeout), errors.As(err, &status) && status&mad.StatusBusy != 0:
		return Silent
	case errors.Is(err, errChanged):
		return Changing
	case status != 0:
		return Refused
	case errors.Is(err, pma.ErrNonsense), errors.Is(err, mlx.ErrNonsense):
		return Nonsense
	}
	return Interrupted
}

// optionalOutcome is outcomeOf for a section that a device need not offer.
func optionalOutcome(reason Reason) Outcome {
	if reason == Refused {
		return Unsupported
	}
	return outcomeOf(reason)
}
