package smp

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
)

func vectors[T any](t *testing.T, name string) (v T) {
	data, err := os.ReadFile(testenv.Project("testdata/vectors", name))
	if err := errors.Join(err, json.Unmarshal(data, &v)); err != nil {
		t.Fatal(err)
	}
	return v
}

// laneRates are libibmad's words for the speeds.
var laneRates = strings.NewReplacer("212.5 Gbps", "XDR", "2.5 Gbps", "SDR", "5.0 Gbps", "DDR", "10.0 Gbps", "QDR",
	"14.0625 Gbps", "FDR", "25.78125 Gbps", "EDR", "53.125 Gbps", "HDR", "106.25 Gbps", "NDR", " or ", " ", "X", "x")

func TestLinksMatchUpstream(t *testing.T) {
	for _, v := range vectors[[]map[string]string](t, "links.json") {
		info := func(name string) PortInfo {
			data, _ := hex.DecodeString(v[name])
			return PortInfo(data)
		}
		a := info("switch_port1").Link(info("switch_port0").Address().Capabilities)
		b := info("ca_port").Link(info("ca_port").Address().Capabilities)
		if got := a.Lesser(b.Rate).String(); a.String() != v["ibnetdiscover"] || got != v["ibnetdiscover"] {
			t.Errorf("%s: %v facing %v, want %s", v["name"], a.Rate, b.Rate, v["ibnetdiscover"])
		}
		remark, want := "", laneRates.Replace(v["iblinkinfo_remark"])
		if best := (a.WidthsSupported & b.WidthsSupported).Best(); best > a.Width {
			remark = "Could be " + best.String()
		} else if best := (a.SpeedsSupported & b.SpeedsSupported).Best(); best > a.Speed {
			remark = "Could be " + best.String()
		}
		if v["name"] == "no extended speed in common" {
			want = "" // upstream names a speed that one end lacks
		}
		if remark != want {
			t.Errorf("%s: %q, want %q", v["name"], remark, want)
		}
	}
}

func with(fields map[string]uint64) (p PortInfo) {
	for name, v := range fields {
		portInfo.Field(name).Set(p[:], v)
	}
	return p
}

func TestNamesMatchLibibmad(t *testing.T) {
	for field, names := range vectors[map[string]map[string]string](t, "names.json") {
		for code, want := range names {
			n, _ := strconv.ParseUint(code, 0, 64)
			var p PortInfo
			if f, ok := portInfo.Lookup(field); ok {
				f.Set(p[:], n)
			}
			l := p.Link(capSpeeds2)
			var got string
			switch field {
			case "NodeType":
				got, want = NodeType(n).String(), strings.ToLower(strings.Replace(want, "Channel Adapter", "CA", 1))
			case "LinkState":
				got = l.State.String()
			case "PhysLinkState":
				got = l.Phys.String()
			case "LinkWidthActive":
				got = l.Width.String()
			case "LinkWidthSupported":
				got = l.WidthsSupported.String()
				if rest, ok := strings.CutSuffix(want, " or 2X"); ok {
					want = strings.Replace(rest, "1X", "1X or 2X", 1) // ours go by width
				}
			case "LinkSpeedActive", "LinkSpeedExtActive", "LinkSpeedExtActive2":
				got = l.Speed.String()
			case "LinkSpeedSupported", "LinkSpeedExtEnabled":
				got, want = (l.SpeedsSupported | l.SpeedsEnabled).String(), strings.TrimPrefix(want, "Extended link speeds disabled")
			case "MtuCap":
				got = fmt.Sprint(MTU(n).Bytes())
			case "CapMask", "CapabilityMask2":
				if field == "CapabilityMask2" {
					n <<= 32
				}
				if got = Capabilities(n).Names()[0]; want == "" {
					continue // libibmad has no name
				}
				want = strings.Replace(want, "Communicaton", "Communication", 1)
			default:
				continue
			}
			if n != 0 && got != want && got != laneRates.Replace(want) {
				t.Errorf("%s %s is %q, want %q", field, code, got, want)
			}
		}
	}
}

func TestLink(t *testing.T) {
	type fields = map[string]uint64
	for _, c := range []struct {
		fields fields
		caps   Capabilities
		want   string // rate, enabled speeds, supported speeds
	}{
		{fields{"LinkState": 1, "PhysLinkState": 2, "LinkWidthActive": 2, "LinkSpeedActive": 1}, 0, "?????||"},
		{fields{"LinkState": 1, "PhysLinkState": 5, "LinkWidthActive": 2, "LinkSpeedActive": 1}, 0, "4xSDR||"},
		{fields{"LinkWidthActive": 3, "LinkSpeedActive": 2}, 0, "??DDR||"},
		{fields{"LinkSpeedExtEnabled2": 1, "LinkSpeedExtEnabled": 30, "LinkSpeedExtSupported2": 1, "LinkSpeedExtSupported": 8}, capSpeeds2, "?????|XDR|NDR XDR"},
		{fields{"LinkSpeedExtEnabled2": 1, "LinkSpeedExtSupported2": 1, "LinkSpeedExtSupported": 8}, CapExtendedSpeeds | CapMask2, "?????||NDR"},
		{fields{"LinkWidthActive": 2, "LinkSpeedActive": 4, "LinkSpeedExtActive": 8, "LinkSpeedExtActive2": 2}, capSpeeds2, "4x???||"},
	} {
		l := with(c.fields).Link(c.caps)
		if got := fmt.Sprintf("%v|%v|%v", l.Rate, l.SpeedsEnabled, l.SpeedsSupported); got != c.want {
			t.Errorf("%v: %s, want %s", c.fields, got, c.want)
		}
	}
}

func TestAddress(t *testing.T) {
	a := with(map[string]uint64{"Lid": 8, "LMC": 2, "CapMask": 0x4000, "CapabilityMask2": 0xffff}).Address()
	if a.Capabilities != CapExtendedSpeeds {
		t.Errorf("CapabilityMask2 counts without its bit: %#x", a.Capabilities)
	}
	for lid, want := range map[mad.LID]bool{7: false, 8: true, 11: true, 12: false} {
		if a.Owns(lid) != want {
			t.Errorf("Owns(%d) is not %v", lid, want)
		}
	}
}

func TestEveryValueSurvivesItsText(t *testing.T) {
	for i := range uint8(255) {
		var speed Speed
		var width Width
		var state State
		err := errors.Join(speed.UnmarshalText([]byte(strings.ToLower(Speed(i+1).String()))),
			width.UnmarshalText([]byte(Width(i+1).String())), state.UnmarshalText([]byte(State(i+1).String())))
		if err != nil || speed != Speed(i+1) || width != Width(i+1) || state != State(i+1) {
			t.Errorf("%d: %v %v %v, %v", i+1, speed, width, state, err)
		}
	}
	if err := new(Speed).UnmarshalText([]byte("GDR")); !strings.Contains(fmt.Sprint(err), "use SDR, DDR") {
		t.Error(err)
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"node01 mlx5_0": "node01 mlx5_0", "nœud": "nœud", "a\x1b[2Jb\n": "a [2Jb ", "\xff\xc3": "  ", "a\u202eb": "a   b",
	} {
		if got := Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}
