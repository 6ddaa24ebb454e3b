// Package sweep reads the ports, nodes and subnet of a discovered fabric into a [Snapshot].
package sweep

import (
	"encoding/json"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// A Snapshot is what was observed on a fabric, and what could not be read and
// why. Judging and rendering need nothing else.
type Snapshot struct {
	Time      time.Time
	Simulated bool
	Run
	Fabric *discover.Fabric

	// Readings has an entry for each port that was to be read: the ends of
	// cables, and Down ports that had a cable or have errors. Entries may be shared.
	Readings map[discover.PortID]*Reading

	// NodeReadings has an entry for each node that was asked about itself.
	NodeReadings map[mad.GUID]NodeReading

	// Meters is nil unless the run measured congestion. It also has the other cables of the switches that were read.
	Meters Meters

	// Prior is what the readings and the cabling are to be compared with.
	Prior Prior

	// Sought are the requested ports that have a cable in Prior.Cabling but no link now.
	Sought []discover.PortID

	// Remarks are what a state directory added to the verdict, so that a saved
	// snapshot can be reported as it was. They mean nothing to this package.
	Remarks []json.RawMessage

	// Routes are those that were traced. They are not saved.
	Routes []route.Route

	// Subnets are the snapshots of which [Join] made this one, or nil. In a
	// joined Fabric, LIDs may repeat, and Start is that of the first subnet.
	Subnets []*Snapshot
}

// Run says how a snapshot was taken.
type Run struct {
	SubnetReading

	Duration   time.Duration `json:"duration_ns"`
	Source     string        `json:"source,omitempty"` // the local port, or the simulator
	Scope      Scope         `json:"scope,omitempty"`
	Wanted     pma.Set       `json:"wanted,omitempty"`     // counters asked for beside the errors
	Unswept    []string      `json:"unswept,omitempty"`    // local ports on other subnets
	Local      []mad.GUID    `json:"local,omitempty"`      // the host's adapters, for LocalHost
	Qualifying bool          `json:"qualifying,omitempty"` // it was taken to qualify hosts
	Absent     []string      `json:"absent,omitempty"`     // hosts that were asked for and not found
	Notes      []string      `json:"notes,omitempty"`      // remarks for the report
	Sections   []Section     `json:"sections,omitempty"`   // see [Snapshot.Has]
	Adapters   []Adapter     `json:"adapters,omitempty"`   // the host's, as its kernel shows them, for LocalHost
	Paths      bool          `json:"paths,omitempty"`      // the cables between the hosts were examined too
	NoUplinks  bool          `json:"no_uplinks,omitempty"` // hosts were examined, and the cables between them were not

	// Implied are those of the Sections that only the job's defaults asked for.
	Implied []Section `json:"implied,omitempty"`
	// ImpliedSubnets says that only the defaults asked for all the subnets.
	ImpliedSubnets bool `json:"implied_subnets,omitempty"`
	// Shape stands in for [SectionShape] in files of formats 1 and 2.
	Shape bool `json:"shape,omitempty"`

	PathSL    bool     `json:"path_sl,omitempty"`   // the operator has said that paths have service levels of their own
	Unranked  bool     `json:"unranked,omitempty"`  // traffic was read for metrics, and not to rank congestion
	Slow      bool     `json:"slow,omitempty"`      // it was taken to find what slows a job
	Targets   []string `json:"targets,omitempty"`   // as they were given
	Unreached string   `json:"unreached,omitempty"` // why nothing of this subnet was seen
	Host      string   `json:"host,omitempty"`      // the local host's name, if Adapters has all that it has

	// Owners names the host of each adapter whose description does not, when hosts are qualified.
	Owners map[mad.GUID]string `json:"owners,omitempty"`

	Origin Origin `json:"origin,omitempty"`
	// Partial are those of the Sections of which another tool's file has only some kinds of reading.
	Partial []Section `json:"partial,omitempty"`
	// Watched is how long ibdiagnet watched the counters, for [Reading.Rise].
	Watched time.Duration `json:"watched_ns,omitempty"`
	// Complaints are the errors that ibdiagnet found itself.
	Complaints []Complaint `json:"complaints,omitempty"`
}

// An Origin says what made a snapshot's readings.
type Origin string

// The origins.
const (
	Swept        Origin = ""
	FromDump     Origin = "ibdiagnet"
	FromTopology Origin = "topology" // which has the cabling and nothing else
)

// A Complaint is an error that a dump of ibdiagnet lists.
type Complaint struct {
	Event   string          `json:"event"`       // its kind, such as LINK_UNEXPECTED_WIDTH
	At      discover.PortID `json:"at,omitzero"` // with port 0 for a node, and zero for the fabric
	Summary string          `json:"summary"`
}

// A Scope says which part of a fabric a snapshot is about.
type Scope string

// The scopes.
const (
	WholeFabric Scope = ""
	Matching    Scope = "matching" // nodes chosen by a pattern, which an unseen node might match too
	Named       Scope = "named"    // nodes chosen by name
	LocalHost   Scope = "host"     // the local cables, with no discovery beyond them
)

// A Reading is all that was read of one port. A counter is either known (read, or proved
// zero), unsupported, or not collected.
type Reading struct {
	Values      pma.Values `json:"counters,omitzero"`
	Unsupported pma.Set    `json:"unsupported,omitempty"`
	Screened    bool       `json:"screened,omitempty"` // proved zero by the switch's sums
	Unread      Reason     `json:"unread,omitempty"`
	TrafficSum  TrafficSum `json:"mileage,omitempty"`

	// Rise has the error counters that rose during [Run.Watched], and by how much. Only dumps have it.
	Rise *pma.Values `json:"rise,omitempty"`

	Capabilities pma.Capabilities `json:"pma_capabilities,omitempty"`
	FEC          *smp.FECMode     `json:"fec_mode,omitempty"` // read with the FEC counters

	PHY *mlx.Physical `json:"phy,omitempty"`

	// Sections holds the outcome of each requested section other than the counters.
	Sections Outcomes `json:"sections,omitempty"`
}

// Risen returns r.Rise, or no counter if that is nil.
func (r *Reading) Risen() pma.Values {
	if r.Rise == nil {
		return pma.Values{}
	}
	return *r.Rise
}

// A NodeReading is what was read of a node as a whole.
type NodeReading struct {
	Firmware   mlx.Firmware `json:"firmware,omitzero"`
	Chassis    *mlx.Chassis `json:"chassis,omitempty"`
	Partitions []PortKeys   `json:"partitions,omitempty"`
	Table      *route.Table `json:"forwarding_table,omitempty"`
	Adaptive   smp.Adaptive `json:"adaptive_routing,omitempty"`

	Outcomes Outcomes `json:"outcomes"`
}

// A SubnetReading is what was read of a subnet as a whole. In a joined snapshot, each of the Subnets has its own.
type SubnetReading struct {
	Managers []Manager `json:"managers,omitempty"` // by port
	// Routing is where the tables led when they were read. It has only the faults that a second reading showed too.
	Routing *route.Audit `json:"routing,omitempty"`

	Outcomes Outcomes `json:"outcomes,omitempty"`
}

// Reading returns p's entry, or nil if p is nil or was not to be read.
func (s *Snapshot) Reading(p *discover.Port) *Reading {
	if p == nil {
		return nil
	}
	return s.Readings[p.ID()]
}

// Restrict drops the readings of all but the cables that have an end for which
// keep is true, and notes the narrower scope.
func (s *Snapshot) Restrict(scope Scope, keep func(*discover.Port) bool) {
	for p := range s.Fabric.Ports() {
		if eitherEnd(p, keep) {
			continue
		}
		delete(s.Readings, p.ID())
		for _, subnet := range s.Subnets {
			delete(subnet.Readings, p.ID())
		}
	}
	for _, subnet := range s.Subnets {
		subnet.Scope = scope
	}
	if s.Scope != LocalHost {
		s.Scope = scope
	}
}

func eitherEnd(p *discover.Port, is func(*discover.Port) bool) bool {
	return is == nil || is(p) || p.Peer != nil && is(p.Peer)
}
