package sim

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/internal/wire/prm"
)

// Chassis is how a switch's fans, supplies and chip differ from healthy ones.
type Chassis struct {
	Temperature  float64        `yaml:"temperature"`
	FanRPM       map[int]uint16 `yaml:"fan_rpm"` // of fans 1 to 12
	DeadSupplies []int          `yaml:"dead_supplies"`
}

// fill reports whether r is a register of the switch as a whole.
func (c Chassis) fill(r prm.Register) bool {
	const fans, slowest, limit = 12, 3000, 105
	rpm := func(fan int) uint64 {
		if planted, ok := c.FanRPM[fan]; ok {
			return uint64(planted)
		}
		return 5400 - 650*uint64(1-fan%2)
	}
	setMask := func(name string, has func(fan int) bool) {
		var mask uint64
		for fan := 1; fan <= fans; fan++ {
			mask |= bit(has(fan)) << fan
		}
		r.Set(name, mask)
		r.Set(name+"_msb", mask>>10)
	}
	switch r.Page {
	case prm.Temperature:
		r.Set("temperature", uint64(int64(8*cmp.Or(c.Temperature, 55))))
		r.Set("temperature_threshold_hi", 8*limit)
	case prm.Fans:
		setMask("tacho_active", func(int) bool { return true })
	case prm.FanAlarms:
		setMask("fan_under_limit", func(fan int) bool { return rpm(fan) < slowest })
	case prm.FanSpeed:
		r.Set("rpm", rpm(int(r.Get("tacho"))))
	case prm.Supplies:
		for i := range 2 {
			good := bit(!slices.Contains(c.DeadSupplies, i))
			r.SetItem("status_", i, 5)
			r.SetItem("dc_", i, good)
			r.SetItem("fan_", i, 2*good)
			r.SetItem("watts_", i, 96*good)
		}
	default:
		return false
	}
	return true
}
