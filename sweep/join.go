package sweep

import (
	"maps"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
)

// unreachedSubnet keeps a joined fabric from proving that a node is absent.
const unreachedSubnet discover.GapKind = "a subnet was not reached"

// Join returns one snapshot of several subnets, in which a host has all its rails.
// Nodes are joined by GUID, never by LID, which subnets reuse. There must be at
// least one part. The parts become the snapshot's Subnets.
func Join(parts []*Snapshot) (*Snapshot, error) {
	first := parts[0]
	s := &Snapshot{
		Time: first.Time, Simulated: first.Simulated, Run: first.Run, Prior: first.Prior,
		Readings: map[discover.PortID]*Reading{}, NodeReadings: map[mad.GUID]NodeReading{}, Subnets: parts,
	}
	s.Unreached, s.Notes, s.SubnetReading = "", nil, SubnetReading{}
	var graph discover.Builder
	var sources []string
	for _, part := range parts {
		if err := graph.Merge(part.Fabric); err != nil {
			return nil, err
		}
		if part.Unreached != "" {
			graph.AddGap(discover.Gap{Kind: unreachedSubnet})
		}
		sources = append(sources, part.Source)
		s.Notes = append(s.Notes, part.Notes...)
		s.Duration = max(s.Duration, part.Duration)
		s.AddSections(part.Sections...)
		maps.Copy(s.Readings, part.Readings)
		s.joinNodes(part.NodeReadings)
		if s.Meters == nil {
			s.Meters = maps.Clone(part.Meters)
		} else {
			maps.Copy(s.Meters, part.Meters)
		}
	}
	s.Source = strings.Join(sources, ", ")
	var err error
	s.Fabric, err = graph.Fabric()
	return s, err
}

// joinNodes prefers the subnet on which a node did answer.
func (s *Snapshot) joinNodes(readings map[mad.GUID]NodeReading) {
	for guid, reading := range readings {
		_, known := s.NodeReadings[guid]
		if !known || slices.Contains(slices.Collect(maps.Values(reading.Outcomes)), WasRead) {
			s.NodeReadings[guid] = reading
		}
	}
}

// SubnetOf returns the one of s.Subnets that has a port or, for port 0, the
// first that has the node. It returns nil if there is none.
func (s *Snapshot) SubnetOf(id discover.PortID) *Snapshot {
	for _, subnet := range s.Subnets {
		if n := subnet.Fabric.Node(id.Node); n != nil && (id.Port == 0 || n.Port(id.Port) != nil) {
			return subnet
		}
	}
	return nil
}
