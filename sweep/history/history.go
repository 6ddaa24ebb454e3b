// Package history describes what a state directory has recorded about cables.
// It holds the types alone, so that a renderer need not link the database.
package history

import (
	"fmt"
	"time"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// A Kind says what happened. More may be added.
type Kind string

// The kinds of event.
const (
	Errors   Kind = "errors"   // Counter rose by Increase between Since and Time
	Finding  Kind = "finding"  // a finding began
	Resolved Kind = "resolved" // a finding ended
	Clear    Kind = "clear"    // counters were cleared, by User if that is known
	Recheck  Kind = "recheck"  // a recheck gave its Verdict
	Module   Kind = "module"   // the module's Serial changed
	Level    Kind = "level"    // an error rate or a light level moved to Reading
	Cabling  Kind = "cabling"  // a link was lost, came back, was added or was accepted
	Note     Kind = "note"     // User wrote Note
	Repair   Kind = "repair"   // User Did something to the cable
)

// An Event is one thing that happened to a cable, a node or the fabric.
type Event struct {
	Time time.Time  `json:"time"`
	Kind Kind       `json:"kind"`
	At   health.End `json:"at,omitzero"`
	Peer health.End `json:"peer,omitzero"`

	Since    time.Time `json:"since,omitzero"`
	Counter  string    `json:"counter,omitempty"` // text, since a later release may know more counters
	Increase uint64    `json:"increase,omitempty"`

	Check    health.CheckName `json:"check,omitempty"`
	Severity health.Severity  `json:"severity,omitempty"`
	Episode  int              `json:"episode,omitempty"`

	Metric  string   `json:"metric,omitempty"`
	Lane    *int     `json:"lane,omitempty"`
	Reading *float64 `json:"reading,omitempty"`
	Serial  string   `json:"serial,omitempty"`

	Did     health.Step `json:"did,omitempty"`
	Verdict string      `json:"verdict,omitempty"`
	Message string      `json:"message,omitempty"`
	Note    string      `json:"note,omitempty"`
	User    string      `json:"user,omitempty"`
}

// String says what happened, without when or where.
func (e Event) String() string {
	text := e.what()
	switch {
	case e.Kind == Note:
		text += fmt.Sprintf("%q", e.Note)
	case e.Note != "":
		text += fmt.Sprintf(", %q", e.Note)
	}
	if e.User != "" {
		text += " (" + e.User + ")"
	}
	return text
}

func (e Event) what() string {
	switch e.Kind {
	case Errors:
		return fmt.Sprintf("%s +%d", e.Counter, e.Increase)
	case Finding:
		if e.Episode > 1 {
			return fmt.Sprintf("%v, episode %d: %s", e.Severity, e.Episode, e.subject())
		}
		return fmt.Sprintf("%v: %s", e.Severity, e.subject())
	case Resolved:
		return "resolved: " + e.subject()
	case Recheck:
		return "recheck: " + e.Verdict
	case Repair:
		return "repair: " + string(e.Did)
	case Note:
		return "note: "
	}
	return e.Message
}

// subject stands in for the message of an old finding, which is not kept.
func (e Event) subject() string {
	switch {
	case e.Message != "":
		return e.Message
	case e.Counter != "":
		return e.Counter
	case e.Metric != "":
		return e.Metric
	}
	return string(e.Check)
}

// A Query chooses events. The zero Query takes all.
type Query struct {
	// Targets are looked up among the nodes that the history knows, by their
	// Names too. A cable is found from either end, and across a replaced device.
	Targets []string
	Names   target.NameMap
	Places  *plan.Plan // for targets that are racks

	// Paths adds the cables and switches on the shortest paths between the targets' hosts.
	Paths bool

	// Errors are taken if any of their interval is between Since and Until.
	Since, Until time.Time

	// Newest, if set, limits the result to that many of the latest events.
	Newest int
}

// A Signature says who did something, and why.
type Signature struct {
	User string      `json:"user"`
	Note string      `json:"note,omitempty"`
	Did  health.Step `json:"did,omitempty"`  // one of Repairs, if any
	Tool string      `json:"tool,omitempty"` // the compatible tool, if it was one
}

// An Entry is the journal's record of one clear.
type Entry struct {
	Signature
	recheck.Record
}

// Repairs are the steps that can be put on record.
var Repairs = []health.Step{health.Reseat, health.Clean, health.Replace}

// A Stay is the time that one module has spent in one port. What is not on record is empty.
type Stay struct {
	At       health.End `json:"at"`
	Model    string     `json:"model,omitempty"` // of the device that held it
	Serial   string     `json:"serial"`
	Vendor   string     `json:"vendor,omitempty"`
	Part     string     `json:"part,omitempty"`
	Revision string     `json:"revision,omitempty"`
	Firmware string     `json:"firmware,omitempty"`
	Date     string     `json:"date,omitempty"` // of manufacture

	Since time.Time `json:"since,omitzero"` // when it was first seen there
	Until time.Time `json:"until,omitzero"` // when another was first seen in its place
}

// Covers reports whether e is about the stay's port, at a time when the module was there.
func (s Stay) Covers(e Event) bool {
	here := e.At.ID() == s.At.ID() || e.Peer.ID() == s.At.ID()
	return here && !e.Time.Before(s.Since) && (s.Until.IsZero() || !e.Time.After(s.Until))
}
