package sweep

import (
	"errors"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// A Section is one kind of thing that is read from a port or a node. More may be added.
type Section string

// The sections.
const (
	SectionCounters Section = "counters"
	SectionDetails  Section = "details" // the causes of PortRcvErrors and PortXmitDiscards
	SectionFEC      Section = "fec"
	SectionFirmware Section = "firmware"
	SectionPHY      Section = "phy" // bit error rates and modules
)

// An Outcome says what came of asking for a section: it was read, the device
// does not support it, or it is unread, and then the Outcome is the [Reason].
type Outcome string

// The outcomes that are no [Reason].
const (
	NotAsked    Outcome = ""
	WasRead     Outcome = "read"
	Unsupported Outcome = "unsupported"
)

// Unread returns why the section should have been read and was not, or "".
func (o Outcome) Unread() Reason {
	if o == NotAsked || o == WasRead || o == Unsupported {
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

// Outcome returns what came of asking r's port for a section. A nil r was asked nothing.
func (r *Reading) Outcome(section Section) Outcome {
	switch {
	case r == nil:
		return NotAsked
	case section == SectionCounters:
		return outcomeOf(r.Unread)
	}
	return r.Sections[section]
}

// with returns a copy of r, which may be shared, with one more outcome.
func (r Reading) with(section Section, outcome Outcome) *Reading {
	sections := map[Section]Outcome{}
	maps.Copy(sections, r.Sections)
	sections[section] = outcome
	r.Sections = sections
	return &r
}

// Has reports whether the run asked for a section.
func (s *Snapshot) Has(section Section) bool {
	// These three are older than the list of sections.
	switch section {
	case SectionCounters:
		return true
	case SectionFEC:
		return s.Wanted&pma.FEC != 0
	case SectionFirmware:
		return s.Inventory != nil
	}
	return slices.Contains(s.Sections, section)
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
	NotActive     Reason = "not-active"       // the port itself
	LocalInactive Reason = "local-not-active" // the port that the sweep ran from
	Interrupted   Reason = "interrupted"
	Unreadable    Reason = "unreadable"   // in sysfs
	NotRecorded   Reason = "not-recorded" // in a dump
	OtherVendor   Reason = "other-vendor" // firmware only
)

// reasonFor returns the reason that corresponds to a query's error.
func reasonFor(err error) Reason {
	var status mad.Status
	switch {
	case err == nil:
		return ""
	case errors.Is(err, mad.ErrTimeout), errors.As(err, &status) && status&mad.StatusBusy != 0:
		return Silent
	case status != 0:
		return Refused
	case errors.Is(err, pma.ErrNonsense), errors.Is(err, mlx.ErrNonsense):
		return Nonsense
	}
	return Interrupted
}
