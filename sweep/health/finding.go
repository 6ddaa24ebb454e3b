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

func (s Severity) String() string { return severityNames[s] }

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

// A Check is a kind of finding. More may be added.
type Check string

// The checks.
const (
	CheckCounter       Check = "counter"
	CheckSaturated     Check = "saturated"
	CheckUnread        Check = "unread"
	CheckUnreachable   Check = "unreachable"
	CheckWidth         Check = "width"
	CheckSpeed         Check = "speed"
	CheckState         Check = "state"
	CheckMissing       Check = "missing"
	CheckMiswired      Check = "miswired"
	CheckDuplicateGUID Check = "duplicate-guid"
	CheckDuplicateLID  Check = "duplicate-lid"
	CheckSM            Check = "sm"
	CheckFirmware      Check = "firmware"
	CheckFEC           Check = "fec"
	CheckCongestion    Check = "congestion"
)

// An End is one end of a cable or, with Port 0, a whole node. A host that is
// known only by name has no GUID.
type End struct {
	GUID mad.GUID    `json:"guid,omitempty"`
	Name string      `json:"name"`
	Port mad.PortNum `json:"port,omitempty"`
}

// EndOf returns p as an End, or the zero End for nil.
func EndOf(p *discover.Port) End {
	if p == nil {
		return End{}
	}
	return End{p.Node.GUID, p.Node.Name(), p.Number}
}

func nodeEnd(n *discover.Node) End { return End{GUID: n.GUID, Name: n.Name()} }

// ID returns the identity of the end's port.
func (e End) ID() discover.PortID { return discover.PortID{Node: e.GUID, Port: e.Port} }

func (e End) String() string {
	if e.Port == 0 {
		return e.Name
	}
	return fmt.Sprintf("%s port %d", e.Name, e.Port)
}

func (e End) compare(other End) int {
	return cmp.Or(cmp.Compare(e.Name, other.Name), e.ID().Compare(other.ID()))
}

// A Finding is one thing that is wrong, or worth knowing.
type Finding struct {
	Severity Severity `json:"severity"`
	Check    Check    `json:"check"`
	At       End      `json:"at,omitzero"` // zero for the fabric as a whole
	Peer     End      `json:"peer,omitzero"`

	Counter  *pma.Counter `json:"counter,omitempty"`
	Value    *uint64      `json:"value,omitempty"`
	Increase *uint64      `json:"increase,omitempty"` // since the baseline
	PerHour  *float64     `json:"per_hour,omitempty"`
	Limit    *float64     `json:"limit,omitempty"` // the one that was exceeded

	Rank int `json:"rank,omitempty"` // among the most congested, from 1

	Message string `json:"message"`
	Cause   string `json:"cause"`
	Action  string `json:"action"`            // ends in Command, if there is one
	Command string `json:"command,omitempty"` // safe to paste into a shell

	// Hosts are the short names of the hosts that the fault makes unfit.
	Hosts []string `json:"hosts,omitempty"`

	Silenced string `json:"silenced,omitempty"` // the silence that made it Info

	// A state directory adds since when a finding has been failing.
	Since time.Time `json:"since,omitzero"`
	New   bool      `json:"new,omitempty"`
}

func (f Finding) compare(other Finding) int {
	return cmp.Or(
		cmp.Compare(other.Severity, f.Severity), cmp.Compare(f.Rank, other.Rank), f.At.compare(other.At), cmp.Compare(f.Check, other.Check),
		cmp.Compare(*cmp.Or(f.Counter, new(pma.Counter)), *cmp.Or(other.Counter, new(pma.Counter))),
		cmp.Compare(f.Message, other.Message))
}

// Coverage says how much there was to read, and how much was read. Nodes and
// links are those of the graph; Ports are the cable ends that were to be read.
type Coverage struct {
	Switches  int `json:"switches"`
	CAs       int `json:"cas"`
	Routers   int `json:"routers"`
	Links     int `json:"links"`
	Ports     int `json:"ports"`
	PortsRead int `json:"ports_read"`
}

// A Verdict is the judgement of one snapshot.
type Verdict struct {
	Status   Severity
	Coverage Coverage
	Findings []Finding // worst first
	Resolved []Finding // failing before and not now, if a state directory says so
	Notes    []string
}
