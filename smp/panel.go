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

// IsMultiPlane reports whether d is an ASIC of a switch that has one for each plane.
func (d Device) IsMultiPlane() bool { return d.ID == quantum3 }

// PanelLabel returns the front panel's name for a port of a one-chip switch that
// reports so many ports. It is "" if that name is the number, or is not known.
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
	}
	return ""
}

// inPairs counts in pairs from 1: port 35 is the first of pair 18.
func inPairs(port mad.PortNum) (pair, member mad.PortNum) { return (port + 1) / 2, 2 - port%2 }
