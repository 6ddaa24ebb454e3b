// Package impact says what taking cables or switches out would cost, and how to do it.
// It follows from a snapshot alone, and changes nothing.
package impact

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// An Impact is what would be lost with some cables.
type Impact struct {
	Cables []Cable `json:"cables"`

	// CutOff names the hosts that would lose a rail, and Rails has those rails.
	CutOff []string     `json:"cut_off"`
	Rails  []health.End `json:"rails,omitempty"`
	// Switches would have no way left to the rest of their subnet. They include those that are taken out.
	Switches []health.End `json:"switches,omitempty"`

	Uplinks  []Uplinks `json:"uplinks,omitempty"`
	Detours  *Detours  `json:"detours,omitempty"`
	Managers []Manager `json:"managers,omitempty"` // that would be cut off
	Twins    []Twin    `json:"twins,omitempty"`
	// CutOffByTwins names the further hosts that would lose a rail if the modules were pulled.
	CutOffByTwins []string `json:"cut_off_by_twins,omitempty"`

	// Disable and Enable are commands for the host that took the snapshot.
	Disable []string `json:"disable"`
	Enable  []string `json:"enable"`
	// NoCommand are the cables that cannot be disabled from there: no switch at their ends can be reached without them.
	NoCommand []Cable `json:"no_command,omitempty"`

	// Unseen says what part of the fabric could not be seen, so that more may be lost than is listed.
	Unseen string   `json:"unseen,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// A Cable has a Peer only if it has a link, and the peer answers.
type Cable struct {
	At         health.End `json:"at"`
	Peer       health.End `json:"peer,omitzero"`
	Disabled   bool       `json:"disabled,omitempty"`
	PeerSilent bool       `json:"peer_silent,omitempty"`
}

func cableAt(p *discover.Port) Cable {
	return Cable{health.EndOf(p), health.EndOf(p.Peer), p.Phys == smp.Disabled, p.Peer == nil && p.Phys == smp.LinkUp}
}

func (c Cable) String() string {
	switch {
	case c.Disabled:
		return c.At.String() + ", which is disabled"
	case c.PeerSilent:
		return c.At.String() + ", whose link is up, and whose peer does not answer"
	case c.Peer == health.End{}:
		return c.At.String() + ", which has no link now"
	}
	return c.At.String() + " to " + c.Peer.String()
}

// A Manager is a subnet manager that would be cut off.
type Manager struct {
	Name   string `json:"name"`
	Master bool   `json:"master"`
	// StandbysLeft counts the others of its subnet that are known to be able to take over.
	StandbysLeft int `json:"standbys_left"`
}

// A Twin is another cable that goes down when the module of a taken one is pulled.
type Twin struct {
	Cable
	Serial string `json:"module_serial"`
}

// Of returns the impact of taking out the cables of some ports. s needs the whole graph, the
// managers, and the modules of the devices at both ends. Commands can start from each of locals.
func Of(s *sweep.Snapshot, named []*discover.Port, locals []Local) *Impact {
	f, cables := s.Fabric, map[discover.PortID]bool{}
	im := &Impact{}
	for _, p := range named {
		if !cables[p.CableID()] {
			cables[p.CableID()], im.Cables = true, append(im.Cables, cableAt(p))
		}
	}
	taken := func(p *discover.Port) bool { return !p.Internal() && cables[p.CableID()] }
	before := newNetwork(f, func(*discover.Port) bool { return false })
	after := newNetwork(f, taken)
	isCut := after.cutSince(before)

	im.addCutOff(f, isCut)
	im.Uplinks, im.Detours = uplinksLeft(before, after, isCut), detours(before, after, isCut)
	im.addManagers(s, isCut)
	if twins := im.addTwins(s, taken); len(twins) > 0 {
		var pulled Impact
		pulled.addCutOff(f, newNetwork(f, func(p *discover.Port) bool { return taken(p) || !p.Internal() && twins[p.CableID()] }).cutSince(after))
		im.CutOffByTwins = pulled.CutOff
	}
	im.addCommands(f, named, taken, isCut, locals)
	if !f.Complete() {
		im.Unseen = f.Describe(f.Gaps[0])
	}
	return im
}

func (im *Impact) addCutOff(f *discover.Fabric, isCut func(*discover.Port) bool) {
	im.CutOff = []string{}
	rails, switches := map[discover.PortID]bool{}, map[discover.DeviceID]bool{}
	for p := range f.Ports() {
		switch n := p.Node; {
		case !isCut(p):
		case n.IsHost() && !rails[p.CableID()]:
			rails[p.CableID()] = true
			im.Rails, im.CutOff = append(im.Rails, health.EndOf(p)), append(im.CutOff, cmp.Or(n.HostName(), n.DisplayName()))
		case p.Number == 0 && !switches[n.DeviceID()]:
			switches[n.DeviceID()], im.Switches = true, append(im.Switches, health.EndOf(p))
		}
	}
	slices.Sort(im.CutOff)
	im.CutOff = slices.Compact(im.CutOff)
}

func (im *Impact) addManagers(s *sweep.Snapshot, isCut func(*discover.Port) bool) {
	subnets := s.Subnets
	if subnets == nil {
		subnets = []*sweep.Snapshot{s}
	}
	lost := func(m sweep.Manager) bool { return isCut(s.Fabric.Port(m.PortID)) }
	for _, subnet := range subnets {
		left := lists.Filter(subnet.Managers, func(m sweep.Manager) bool { return m.Unread == "" && m.State == smp.SMStandby && !lost(m) })
		for _, m := range lists.Filter(subnet.Managers, lost) {
			// One that did not say what it is may be the master.
			im.Managers = append(im.Managers, Manager{m.Name, m.IsMaster() || m.Unread != "", len(left)})
		}
	}
}

// addTwins finds the other cables of a device whose module has the same serial number.
func (im *Impact) addTwins(s *sweep.Snapshot, taken func(*discover.Port) bool) (listed map[discover.PortID]bool) {
	type module struct {
		device discover.DeviceID
		serial string
	}
	moduleOf := func(p *discover.Port) module {
		if r := s.Reading(p); r != nil && r.PHY != nil && r.PHY.Module != nil {
			return module{p.Node.DeviceID(), r.PHY.Module.Serial}
		}
		return module{}
	}
	pulled, listed, unknown := map[module]bool{}, map[discover.PortID]bool{}, false
	for p := range s.Fabric.Ports() {
		if taken(p) {
			pulled[moduleOf(p)] = true
			unknown = unknown || p.Node.Type == smp.Switch && moduleOf(p).serial == ""
		}
	}
	for p := range s.Fabric.Ports() {
		if m := moduleOf(p); m.serial != "" && pulled[m] && p.Cabled() && !taken(p) && !listed[p.CableID()] {
			listed[p.CableID()], im.Twins = true, append(im.Twins, Twin{cableAt(p), m.serial})
		}
	}
	if unknown && im.Twins == nil {
		im.Notes = append(im.Notes, "A module gave no serial number, so it is not known whether another cable shares it.")
	}
	return listed
}
