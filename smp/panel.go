package smp

import (
	"fmt"

	"github.com/ibsweep/ibsweep/mad"
)

const (
	quantum  = 0xd2f0
	quantum2 = 0xd2f2
	quantum3 = 0xd2f4
)

// q3400Panel is how many ports of each ASIC are on a Q3400's panel. The rest are inside the box.
const q3400Panel = 144

// IsMultiPlane reports whether d is an ASIC of a switch that has one for each plane.
func (d Device) IsMultiPlane() bool { return d.ID == quantum3 }

// PanelLabel returns the front panel's name for a port of a switch, not a director,
// that reports so many ports. It is "" if that name is the number, or is not known.
func (d Device) PanelLabel(ports, port mad.PortNum) string {
	// An aggregation node's port makes the count odd, and is not on the panel.
	panel := ports &^ 1
	if d.Vendor != vendorMellanox || port == 0 || port > panel {
		return ""
	}
	switch {
	case d.ID == quantum && panel == 80:
		cage, half := inPairs(port)
		return fmt.Sprintf("%d/%d", cage, half)
	case d.ID == quantum2 && panel == 64:
		cage, side := inPairs(port)
		return fmt.Sprintf("1/%d/%d", cage, side)
	case d.ID == quantum2 && panel == 128:
		whole, half := inPairs(port)
		cage, side := inPairs(whole)
		return fmt.Sprintf("1/%d/%d/%d", cage, side, half)
	case d.ID == quantum3 && panel >= q3400Panel && port <= q3400Panel:
		cage, side := inPairs(port)
		return fmt.Sprintf("sw%dp%d", cage, side)
	}
	return ""
}

// inPairs counts in pairs from 1: port 35 is the first of pair 18.
func inPairs(port mad.PortNum) (pair, member mad.PortNum) { return (port + 1) / 2, 2 - port%2 }
