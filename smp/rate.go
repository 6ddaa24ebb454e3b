package smp

import (
	"cmp"
	"strings"
)

// A Width is a number of lanes. Zero is unknown. Its text is "4x".
type Width uint8

// widthBits gives each width's bit in PortInfo, narrowest first.
var widthBits = []struct {
	width Width
	bit   Widths
}{{1, 1}, {2, 16}, {4, 2}, {8, 4}, {12, 8}}

var widthNames = []string{1: "1x", 2: "2x", 4: "4x", 8: "8x", 12: "12x"}

func (w Width) String() string {
	if w == 0 {
		return "??"
	}
	return nameOf(widthNames, w)
}

// MarshalText implements [encoding.TextMarshaler].
func (w Width) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (w *Width) UnmarshalText(text []byte) error { return parseName(widthNames, "width", text, w) }

// Set returns the set that holds only w.
func (w Width) Set() Widths {
	for _, row := range widthBits {
		if row.width == w {
			return row.bit
		}
	}
	return 0
}

// Widths is a set of widths, with the bits of PortInfo: 2x has the highest.
type Widths uint8

// Best returns the widest member, or 0.
func (s Widths) Best() (best Width) {
	for _, row := range widthBits {
		if s&row.bit != 0 {
			best = row.width
		}
	}
	return best
}

func (s Widths) String() string {
	var names []string
	for _, row := range widthBits {
		if s&row.bit != 0 {
			names = append(names, row.width.String())
		}
	}
	return strings.Join(names, " ")
}

// A Speed is a lane's signalling rate. Faster compares greater, and zero is unknown.
type Speed uint8

// The speeds.
const (
	SDR Speed = 1 + iota
	DDR
	QDR
	FDR10
	FDR
	EDR
	HDR
	NDR
	XDR
)

// A speedTier is one of the groups of fields in which ports announce speeds.
type speedTier uint8

const (
	tierBase speedTier = iota // LinkSpeed...
	tierMlnx                  // MlnxExtPortInfo
	tierExt                   // LinkSpeedExt...
	tierExt2                  // LinkSpeedExt...2
)

var speedTable = [...]struct {
	name    string
	tier    speedTier
	bit     uint64
	payload float64 // Gb/s of a lane, after line coding
}{
	SDR: {"SDR", tierBase, 1, 2}, DDR: {"DDR", tierBase, 2, 4}, QDR: {"QDR", tierBase, 4, 8},
	FDR10: {"FDR10", tierMlnx, 1, 10},
	FDR:   {"FDR", tierExt, 1, 13.64}, EDR: {"EDR", tierExt, 2, 25}, HDR: {"HDR", tierExt, 4, 50}, NDR: {"NDR", tierExt, 8, 100},
	XDR: {"XDR", tierExt2, 1, 200},
}

var speedNames = func() (names []string) {
	for _, row := range speedTable {
		names = append(names, row.name)
	}
	return names
}()

func (s Speed) String() string {
	if s == 0 {
		return "???"
	}
	return nameOf(speedNames, s)
}

// MarshalText implements [encoding.TextMarshaler].
func (s Speed) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Speed) UnmarshalText(text []byte) error { return parseName(speedNames, "speed", text, s) }

// Set returns the set that holds only s.
func (s Speed) Set() Speeds { return 1 << s >> 1 }

// Speeds is a set of speeds.
type Speeds uint16

// Best returns the fastest member, or 0.
func (s Speeds) Best() Speed {
	best := XDR
	for best > 0 && s&best.Set() == 0 {
		best--
	}
	return best
}

func (s Speeds) String() string {
	var names []string
	for speed := SDR; speed <= XDR; speed++ {
		if s&speed.Set() != 0 {
			names = append(names, speed.String())
		}
	}
	return strings.Join(names, " ")
}

func (t speedTier) decode(mask uint64) (set Speeds) {
	for speed, row := range speedTable {
		if row.tier == t && mask&row.bit != 0 {
			set |= Speed(speed).Set()
		}
	}
	return set
}

// A Rate is a link's width and speed. Its text is "4xHDR".
type Rate struct {
	Width Width `json:"width,omitempty"`
	Speed Speed `json:"speed,omitempty"`
}

func (r Rate) String() string { return r.Width.String() + r.Speed.String() }

// BytesPerSecond returns the payload that one direction carries, or 0 if unknown.
func (r Rate) BytesPerSecond() float64 {
	if r.Speed > XDR {
		return 0
	}
	return float64(r.Width) * speedTable[r.Speed].payload * 1e9 / 8
}

// Lesser returns the narrower width and the slower speed of r and other,
// leaving aside what either does not know.
func (r Rate) Lesser(other Rate) Rate {
	return Rate{
		min(cmp.Or(r.Width, other.Width), cmp.Or(other.Width, r.Width)),
		min(cmp.Or(r.Speed, other.Speed), cmp.Or(other.Speed, r.Speed)),
	}
}
