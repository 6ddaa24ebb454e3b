package smp

import "fmt"

const (
	vendorMellanox = 0x02c9
	vendorBull     = 0x119f
)

// A Device is a node's make and model.
type Device struct {
	Vendor uint32 `json:"vendor"`
	ID     uint16 `json:"id"`
}

var mellanoxModels = map[uint16]string{
	0x5a44: "InfiniHost", 0x5e8c: "InfiniHost III Lx", 0x6274: "InfiniHost III Lx",
	0x6278: "InfiniHost III Ex", 0x6282: "InfiniHost III Ex",
	0x6340: "ConnectX", 0x634a: "ConnectX", 0x6732: "ConnectX", 0x673c: "ConnectX",
	0x1003: "ConnectX-3", 0x1007: "ConnectX-3 Pro", 0x1011: "Connect-IB", 0x1012: "Connect-IB VF",
	0x1013: "ConnectX-4", 0x1014: "ConnectX-4 VF", 0x1015: "ConnectX-4 Lx", 0x1016: "ConnectX-4 Lx VF",
	0x1017: "ConnectX-5", 0x1018: "ConnectX-5 VF", 0x1019: "ConnectX-5 Ex", 0x101a: "ConnectX-5 Ex VF",
	0x101b: "ConnectX-6", 0x101c: "ConnectX-6 VF", 0x101d: "ConnectX-6 Dx", 0x101e: "ConnectX VF",
	0x101f: "ConnectX-6 Lx", 0x1021: "ConnectX-7", 0x1023: "ConnectX-8", 0x1025: "ConnectX-9",
	0xa2d2: "BlueField", 0xa2d6: "BlueField-2", 0xa2dc: "BlueField-3", 0xa2df: "BlueField-4",
	0xb924: "InfiniScale III", 0xbd36: "InfiniScale IV", 0xc738: "SwitchX",
	0xcb20: "Switch-IB", 0xcf08: "Switch-IB 2", 0xd2f0: "Quantum", 0xd2f2: "Quantum-2", 0xd2f4: "Quantum-3",
	0xc839: "MT52236 router", 0xcf09: "SHARP aggregation node",
}

// String returns the product's name, or its numbers if it is not known.
func (d Device) String() string {
	if name, ok := mellanoxModels[d.ID]; ok && d.Vendor == vendorMellanox {
		return name
	}
	return fmt.Sprintf("vendor 0x%x device 0x%04x", d.Vendor, d.ID)
}

func (d Device) in(first, last uint16) bool { return first <= d.ID && d.ID <= last }

// IsAggregationNode reports whether d is the SHARP engine inside a switch,
// which appears as an adapter but is no host and has no cable.
func (d Device) IsAggregationNode() bool { return d.ID == 0xcf09 }

// IsSwitchX reports whether d is of the SwitchX family.
func (d Device) IsSwitchX() bool { return d.in(0xc738, 0xc73b) }

// IsQuantum reports whether d is a Quantum switch of any generation.
func (d Device) IsQuantum() bool { return d.in(0xd2f0, 0xd2f4) }

// IsMellanox reports whether d is built on Mellanox silicon, as far as its
// numbers tell. Voltaire and Bull sold such chips under their own vendor ids.
func (d Device) IsMellanox() bool {
	const vendorVoltaire = 0x08f1
	return d.Vendor == vendorMellanox || d.Vendor == vendorVoltaire || d.HasMlnxExtPortInfo()
}

// HasMlnxExtPortInfo reports whether d is known to answer [MlnxExtPortInfo].
func (d Device) HasMlnxExtPortInfo() bool {
	switch d.ID {
	case 0xc839, 0xcb20, 0xcf08, 0xcf09, 0xd2f0, 0xa2d2:
		return true
	case 0x1b02, 0x1b33, 0x1b40, 0x1b41, 0x1b50, 0x1b60, 0x1b61, 0x1b73, 0x1b83, 0x1b93, 0x1b94,
		0x1ba0, 0x1bb4, 0x1bb5, 0x1bc4, 0x1bc5, 0x1bc6, 0x1bd0, 0x1bd1, 0x1bd2, 0x1bd3, 0x1bd4, 0x1bd5, 0x1bf0:
		return d.Vendor == vendorBull
	}
	return d.IsSwitchX() || d.in(0x1003, 0x101b)
}

// BytesPerWaitTick returns how much a link could have sent in one count of PortXmitWait.
// Where the chip's unit is not known, it returns the least that a tick can be: a byte on each lane.
func (d Device) BytesPerWaitTick(width Width) (bytes float64, known bool) {
	const switchIB, switchIB2 = 0xcb20, 0xcf08
	switch {
	case d.IsQuantum():
		return 8, true
	case d.IsSwitchX(), d.ID == switchIB, d.ID == switchIB2:
		return 32 * float64(width), true
	}
	return min(float64(width), 8), false
}
