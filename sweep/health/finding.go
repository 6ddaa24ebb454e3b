package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// A Severity ranks findings and verdicts. Worse compares greater.
type Severity uint8

// The severities. A verdict is never Info, and a finding never OK.
const (
	OK Severity = iota
	Info
	Warning
	Unknown
	Critical
)

var severityNames = []string{"ok", "info", "warning", "unknown", "critical"}

func (s Severity) String() string {
	if int(s) >= len(severityNames) {
		return fmt.Sprintf("severity(%d)", uint8(s))
	}
	return severityNames[s]
}

// MarshalText implements [encoding.TextMarshaler].
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Severity) UnmarshalText(text []byte) error {
	i := slices.Index(severityNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown severity %q", text)
	}
	*s = Severity(i)
	return nil
}

// An End is one end of a cable or, with Port 0, a whole node. A host that is
// known only by name has no GUID.
type End struct {
	GUID mad.GUID    `json:"guid,omitempty"`
	Name string      `json:"name"`
	Port mad.PortNum `json:"port,omitempty"`

	Label string `json:"label,omitempty"`        // on the front panel, if that is not the port's number
	Shown string `json:"display_name,omitempty"` // the name for people, if that is not Name

	// A finding's ends also have what helps to find them, as far as that is known.
	Rack    string `json:"rack,omitempty"`
	Unit    string `json:"unit,omitempty"`
	KnownAs string `json:"known_as,omitempty"` // what tells a switch that has its factory name
	Module  string `json:"module_part,omitempty"`
	Serial  string `json:"module_serial,omitempty"`
}

// EndOf returns p as an End, or the zero End for nil.
func EndOf(p *discover.Port) End {
	if p == nil {
		return End{}
	}
	e := NodeEnd(p.Node)
	e.Port = p.Number
	e.Label = p.Label()
	return e
}

// NodeEnd returns the End that stands for all of n.
func NodeEnd(n *discover.Node) End {
	e := End{GUID: n.GUID, Name: n.Name()}
	if shown := n.DisplayName(); shown != e.Name {
		e.Shown = shown
	}
	return e
}

// ID returns the identity of the end's port.
func (e End) ID() discover.PortID { return discover.PortID{Node: e.GUID, Port: e.Port} }

func (e End) String() string {
	name := cmp.Or(e.Shown, e.Name)
	switch {
	case e.Port == 0:
		return name
	case e.Label == "":
		return fmt.Sprintf("%s port %d", name, e.Port)
	}
	return fmt.Sprintf("%s port %d (%s)", name, e.Port, e.Label)
}

func (e End) compare(other End) int {
	return cmp.Or(cmp.Compare(e.Name, other.Name), e.ID().Compare(other.ID()))
}

// A Finding is one thing that is wrong, or worth knowing.
type Finding struct {
	Severity Severity  `json:"severity"`
	Check    CheckName `json:"check"`
	At       End       `json:"at,omitzero"` // zero for the fabric as a whole
	Peer     End       `json:"peer,omitzero"`
	Subnet   string    `json:"subnet,omitempty"` // its source, if the run covered several

	CableLabel string `json:"cable_label,omitempty"` // from the plan

	// Section says what was not read, if that is not the counters.
	Section sweep.Section `json:"section,omitempty"`

	// Expected says that the cabling was held against a file, and not against what was remembered.
	Expected bool `json:"expected,omitempty"`

	Counter  *pma.Counter  `json:"counter,omitempty"`
	Value    *uint64       `json:"value,omitempty"`
	Increase *uint64       `json:"increase,omitempty"` // since the baseline
	Interval time.Duration `json:"-"`                  // since the baseline, if it is about a counter that has one
	Cleared  bool          `json:"-"`                  // another tool cleared counters in that interval
	PerHour  *float64      `json:"per_hour,omitempty"` // for a bit error rate, of bursts
	Limit    *float64      `json:"limit,omitempty"`    // the one that was exceeded

	// A finding about a quantity that is no counter has these instead.
	Metric  Metric   `json:"metric,omitempty"`
	Lane    *Lane    `json:"lane,omitempty"`
	Reading *float64 `json:"reading,omitempty"`
	Bound   *float64 `json:"bound,omitempty"` // the one that was passed

	Rank int `json:"rank,omitempty"` // among the most congested, from 1

	// Reason and Remedy are for programs. The sentences are for people, and may be reworded.
	Reason Reason `json:"reason,omitempty"`
	Remedy Remedy `json:"remedy,omitzero"`

	Message string `json:"message"`
	Cause   string `json:"cause"`
	Action  string `json:"action"`            // ends in Command, if there is one
	Command string `json:"command,omitempty"` // safe to paste into a shell

	Wording Wording `json:"-"`

	// Hosts are the short names of the hosts that the fault makes unfit.
	Hosts []string `json:"hosts,omitempty"`

	Silenced string `json:"silenced,omitempty"` // the silence that made it Info

	// A state directory adds since when a finding has been failing.
	Since time.Time `json:"since,omitzero"`
	New   bool      `json:"new,omitempty"`

	// Unconfirmed marks an open finding that this run could neither confirm nor clear.
	Unconfirmed bool `json:"unconfirmed,omitempty"`

	// Episode counts the times that the finding has opened, from 1.
	Episode int `json:"episode,omitempty"`

	Worsening bool     `json:"worsening,omitempty"`
	Trend     []uint64 `json:"trend,omitempty"`     // the increases at earlier sweeps, oldest first
	LastDone  string   `json:"last_done,omitempty"` // what was done about it last time
}

// A Metric names a quantity that is measured, not counted. More may be added.
type Metric string

// A Lane is one of a link's, from 0.
type Lane uint8

// A FindingID is equal for findings of different runs that are the same fault.
type FindingID struct {
	check    CheckName
	section  sweep.Section
	metric   Metric
	expected bool
	at       discover.PortID
	name     string // of a subject that has no GUID
	counter  pma.Set
	lane     int // from 1, or 0 for none
}

// String returns a text that is equal for equal identities, in every release.
func (id FindingID) String() string {
	counter, _ := id.counter.MarshalText() // It cannot fail.
	return fmt.Sprintf("%s|%s|%s|%t|%v|%d|%s|%d|%s", id.check, id.section, id.metric, id.expected, id.at.Node, id.at.Port, counter, id.lane, id.name)
}

// ID returns the identity of f.
func (f Finding) ID() FindingID {
	id := FindingID{check: f.Check, section: f.Section, metric: f.Metric, expected: f.Expected, at: f.At.ID()}
	if f.At.GUID == 0 {
		id.name = f.At.Name
	}
	if f.Counter != nil {
		id.counter = pma.Of(*f.Counter)
	}
	if f.Lane != nil {
		id.lane = int(*f.Lane) + 1
	}
	return id
}

// Failing reports whether f is a fault, even one that is silenced.
func (f Finding) Failing() bool { return f.Severity > Info || f.Silenced != "" }

// Lasting reports whether f is worth remembering. Congestion moves with the jobs, and is no part of a cable's history.
func (f Finding) Lasting() bool { return f.Check != CheckCongestion }
