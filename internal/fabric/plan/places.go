package plan

import (
	"cmp"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
)

// A Place is where a device stands. Either part may be unknown.
type Place struct{ Rack, Unit string }

// Places are what a plan says of where devices stand, and of how cables are labelled.
// A nil *Places knows nothing.
type Places struct {
	devices map[discover.DeviceID]Place
	ports   map[discover.PortID]Place
	labels  map[discover.PortID]string
}

// Places collects them from the rows. A device stands where all its rows that say so agree.
func (b *Binding) Places() *Places {
	all := &Places{map[discover.DeviceID]Place{}, map[discover.PortID]Place{}, map[discover.PortID]string{}}
	said := map[discover.DeviceID][]Place{}
	for p := range b.Fabric.Ports() {
		row, end := b.Row(p)
		if row != nil && row.Label != "" {
			all.labels[p.ID()] = row.Label
		}
		if place := (Place{end.Rack, end.Unit}); place != (Place{}) {
			all.ports[p.ID()], said[p.Node.DeviceID()] = place, append(said[p.Node.DeviceID()], place)
		}
	}
	for id, places := range said {
		if rack, agreed := common(places, func(p Place) string { return p.Rack }); agreed {
			unit, _ := common(places, func(p Place) string { return p.Unit })
			all.devices[id] = Place{rack, unit}
		}
	}
	return all
}

// common returns the one value that the places have, apart from those that have none.
func common(places []Place, value func(Place) string) (only string, agreed bool) {
	for _, place := range places {
		only = cmp.Or(only, value(place))
		if value(place) != "" && !strings.EqualFold(value(place), only) {
			return "", false
		}
	}
	return only, true
}

// Of returns where a port of n is, by its own row or else by the device's other rows. Port 0 stands for n itself.
func (all *Places) Of(n *discover.Node, id discover.PortID) Place {
	if all == nil || n == nil {
		return Place{}
	}
	own, device := all.ports[id], all.devices[n.DeviceID()]
	return Place{cmp.Or(own.Rack, device.Rack), cmp.Or(own.Unit, device.Unit)}
}

// Label returns that of the cable which is planned for a port, or "".
func (all *Places) Label(id discover.PortID) string {
	if all == nil {
		return ""
	}
	return all.labels[id]
}

// InRack returns the nodes of f that stand in a rack, in any letter case, as their port 0. Of a
// device whose rows disagree, it returns the ports that are said to be there.
func (all *Places) InRack(f *discover.Fabric, rack string) (found []discover.PortID) {
	for _, n := range f.Nodes {
		if whole := (discover.PortID{Node: n.GUID}); strings.EqualFold(all.Of(n, whole).Rack, rack) {
			found = append(found, whole)
			continue
		}
		for _, p := range n.Ports {
			if strings.EqualFold(all.Of(n, p.ID()).Rack, rack) {
				found = append(found, p.ID())
			}
		}
	}
	return found
}
