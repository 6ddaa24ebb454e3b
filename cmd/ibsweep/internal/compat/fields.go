package compat

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A style gives the text of some of an attribute's fields, by name. The others are decimal.
type style map[string]func(f mad.Field, v uint64) string

// dump prints one line for each field, with the values in a column.
func (s *invocation) dump(fields mad.Layout, data []byte, st style) {
	for _, f := range fields {
		text := strconv.FormatUint(f.Get(data), 10)
		if format := st[f.Name]; format != nil {
			text = format(f, f.Get(data))
		}
		s.printf("%s:%s%s\n", f.Name, dots(f.Name), text)
	}
}

func dots(text string) string { return strings.Repeat(".", max(32-len(text), 1)) }

// hexStyle returns others, and hexadecimal for the fields that are named.
func hexStyle(names string, others style) style {
	st := style{}
	maps.Copy(st, others)
	for name := range strings.FieldsSeq(names) {
		st[name] = func(f mad.Field, v uint64) string { return fmt.Sprintf("0x%0*x", (f.Bits+7)/8*2, v) }
	}
	return st
}

// words are the names of a field's values. Other values go through a format.
type words struct {
	of    map[uint64]string
	other string
}

func (w words) text(v uint64) string {
	if text, ok := w.of[v]; ok {
		return text
	}
	return fmt.Sprintf(w.other, v)
}

func (w words) one(_ mad.Field, v uint64) string { return w.text(v) }

// with returns w with one more name.
func (w words) with(v uint64, text string) words {
	w.of = maps.Clone(w.of)
	w.of[v] = text
	return w
}

// set is for a mask of the values. A mask that has a name of its own goes by that.
func (w words) set(_ mad.Field, mask uint64) string {
	if text, ok := w.of[mask]; ok {
		return text
	}
	var names []string
	rest := mask
	for bit := uint64(1); w.of[bit] != ""; bit <<= 1 {
		if mask&bit != 0 {
			names, rest = append(names, w.of[bit]), rest&^bit
		}
	}
	if rest != 0 || mask == 0 {
		names = append(names, fmt.Sprintf(w.other, mask))
	}
	return strings.Join(names, " or ")
}

// standardSet is set, with a remark on a mask of known values that is none of standard.
func (w words) standardSet(standard ...uint64) func(mad.Field, uint64) string {
	return func(f mad.Field, mask uint64) string {
		if mask > slices.Max(standard) || slices.Contains(standard, mask) {
			return w.set(f, mask)
		}
		return w.set(f, mask) + " (IBA extension)"
	}
}

// laneRates are the signalling rates by which the tools name speeds.
var laneRates = map[smp.Speed]string{
	smp.SDR: "2.5 Gbps", smp.DDR: "5.0 Gbps", smp.QDR: "10.0 Gbps", smp.FDR10: "10.0 Gbps (FDR10)",
	smp.FDR: "14.0625 Gbps", smp.EDR: "25.78125 Gbps", smp.HDR: "53.125 Gbps", smp.NDR: "106.25 Gbps", smp.XDR: "212.5 Gbps",
}

const undefined = "undefined (%d)"

// speedWords names the bits of a field, lowest first.
func speedWords(speeds ...smp.Speed) words {
	w := words{map[uint64]string{}, undefined}
	for bit, speed := range speeds {
		w.of[1<<bit] = laneRates[speed]
	}
	return w
}

// counted names the values from 1 on.
func counted(names ...string) words {
	w := words{map[uint64]string{}, "?(%d)"}
	for i, name := range names {
		w.of[uint64(i+1)] = name
	}
	return w
}

var (
	widths     = words{map[uint64]string{1: "1X", 2: "4X", 4: "8X", 8: "12X", 16: "2X"}, undefined}
	baseSpeeds = speedWords(smp.SDR, smp.DDR, smp.QDR)
	extSpeeds  = speedWords(smp.FDR, smp.EDR, smp.HDR, smp.NDR)
	ext2Speeds = speedWords(smp.XDR)
	states     = counted("Down", "Initialize", "Armed", "Active").with(0, "NoChange")
	physStates = counted("Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp", "LinkErrorRecovery", "PhyTest").with(0, "NoChange")
	mtus       = counted("256", "512", "1024", "2048", "4096")
	lanes      = counted("VL0", "VL0-1", "VL0-3", "VL0-7", "VL0-14")

	portInfoStyle = hexStyle("GidPrefix DiagCode InitType InitReply", style{
		"Mkey":                   func(mad.Field, uint64) string { return "<not displayed>" },
		"CapMask":                func(_ mad.Field, v uint64) string { return capabilityText(v, smp.Capabilities(v)) },
		"LinkWidthEnabled":       widths.set,
		"LinkWidthSupported":     widths.standardSet(1, 3, 7, 11, 15, 17, 19, 23, 27, 31),
		"LinkWidthActive":        widths.one,
		"LinkSpeedSupported":     baseSpeedSet,
		"LinkSpeedEnabled":       baseSpeedSet,
		"LinkSpeedActive":        baseSpeeds.with(0, "Extended speed").one,
		"LinkState":              states.one,
		"PhysLinkState":          physStates.one,
		"LinkDownDefState":       counted("Sleep", "Polling").with(0, "NoChange").one,
		"NeighborMTU":            mtus.one,
		"MtuCap":                 mtus.one,
		"VLCap":                  lanes.one,
		"OperVLs":                lanes.with(0, "No change").one,
		"LinkSpeedExtActive":     extSpeeds.with(0, "No Extended Speed").one,
		"LinkSpeedExtSupported":  extSpeeds.with(0, "0").set,
		"LinkSpeedExtEnabled":    extSpeeds.with(0, "0").with(30, "Extended link speeds disabled").set,
		"LinkSpeedExtActive2":    ext2Speeds.with(0, "No Extended Speed 2").one,
		"LinkSpeedExtSupported2": ext2Speeds.with(0, "0").set,
		"LinkSpeedExtEnabled2":   ext2Speeds.with(0, "0").set,
	})
	baseSpeedSet = baseSpeeds.standardSet(1, 3, 5, 7)
)

// capabilityText is a mask, and under it the names of caps.
func capabilityText(mask uint64, caps smp.Capabilities) string {
	text := fmt.Sprintf("0x%x", mask)
	for _, name := range caps.Names() {
		if strings.HasPrefix(name, "Is") { // the others only number a reserved bit
			text += "\n\t\t\t\t" + name
		}
	}
	return text
}
