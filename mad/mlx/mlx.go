// Package mlx reads firmware identity, bit errors and cable modules through the
// Mellanox vendor class. It only ever sends a Get, and never one that clears.
package mlx

import (
	"context"
	"fmt"
	"time"

	"github.com/ibsweep/ibsweep/mad"
)

// AttrGeneralInfo is the id of [GeneralInfo].
const AttrGeneralInfo mad.AttrID = 0x17

const (
	deviceIS3 = 0xb924
	common    = `-:64 HwRevision:16 DeviceId:16 -:192 Uptime:32 -:8 FwMajor:8 FwMinor:8 FwSubMinor:8 BuildId:32
		Month:8 Day:8 Year:16 -:16 Hour:16 PSID:128 IniFileVersion:32 `
	software = ` -:8 SwMajor:8 SwMinor:8 SwSubMinor:8`
)

var (
	is3      = mad.MustLayout(common + software)
	extended = mad.MustLayout(common + `ExtMajor:32 ExtMinor:32 ExtSubMinor:32 -:128` + software)
)

// GeneralInfo is the attribute as it comes from the wire.
type GeneralInfo [232]byte

// GetGeneralInfo reads GeneralInfo from the node at lid.
func GetGeneralInfo(ctx context.Context, c *mad.Client, lid mad.LID) (GeneralInfo, error) {
	reply, err := c.Do(ctx, mad.Request{To: mad.Route{LID: lid}, Class: mad.ClassMellanox, Method: mad.Get, Attr: AttrGeneralInfo})
	if err != nil {
		return GeneralInfo{}, err
	}
	return GeneralInfo(reply.Data()), nil
}

// Layout returns the attribute's fields. InfiniScale III has a shorter form
// than InfiniScale IV and everything since.
func (g GeneralInfo) Layout() mad.Layout {
	if is3.Field("DeviceId").Get(g[:]) == deviceIS3 {
		return is3
	}
	return extended
}

// A Version is a firmware version: major, minor and sub-minor.
type Version [3]uint32

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]) }

// MarshalText implements [encoding.TextMarshaler].
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (v *Version) UnmarshalText(text []byte) error {
	if _, err := fmt.Sscanf(string(text)+"\n", "%d.%d.%d\n", &v[0], &v[1], &v[2]); err != nil {
		return fmt.Errorf("%q is not a firmware version such as 20.39.1002", text)
	}
	return nil
}

// Firmware is what GeneralInfo says about a node.
type Firmware struct {
	Revision uint16  `json:"hardware_revision"`
	Version  Version `json:"version"`
	Date     string  `json:"date,omitempty"` // 2023-11-28, if the node gives a valid one
	PSID     string  `json:"psid,omitempty"` // the board's type, in printable ASCII
	Uptime   uint32  `json:"uptime"`         // presumably seconds; no public source says
}

// Firmware decodes g.
func (g GeneralInfo) Firmware() Firmware {
	layout := g.Layout()
	get := func(name string) uint32 {
		f, ok := layout.Lookup(name)
		if !ok {
			return 0
		}
		return uint32(f.Get(g[:]))
	}
	fw := Firmware{
		Revision: uint16(get("HwRevision")),
		Version:  Version{get("ExtMajor"), get("ExtMinor"), get("ExtSubMinor")},
		Uptime:   get("Uptime"),
	}
	// Recent devices fill only the extended version, and old firmware only the other.
	// The oldest adapters have their software version where ExtMajor is, and nothing after it.
	short := Version{get("FwMajor"), get("FwMinor"), get("FwSubMinor")}
	if fw.Version[1]|fw.Version[2] == 0 && short != (Version{}) {
		fw.Version = short
	}
	date := fmt.Sprintf("%04x-%02x-%02x", get("Year"), get("Month"), get("Day")) // BCD
	if _, err := time.Parse(time.DateOnly, date); err == nil {
		fw.Date = date
	}
	fw.PSID = text(layout.Field("PSID").Bytes(g[:]))
	return fw
}
