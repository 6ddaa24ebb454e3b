package compat

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
)

// A stub is a transport whose replies come from a function.
type stub struct {
	answer  func(request mad.Packet) mad.Packet
	replies chan mad.Packet
}

func (s stub) Send(_ mad.Address, request mad.Packet, _ time.Duration) error {
	reply, tid := slices.Clone(s.answer(request)), request.Class().Header().Field("MadTRID")
	tid.Set(reply, tid.Get(request))
	s.replies <- reply
	return nil
}

func (s stub) Receive() (mad.Packet, error) {
	if reply, ok := <-s.replies; ok {
		return reply, nil
	}
	return nil, net.ErrClosed
}

func (s stub) Close() error {
	close(s.replies)
	return nil
}

func stubbed(answer func(mad.Packet) mad.Packet) Env {
	return Env{Open: func(_ context.Context, a Access) (*mad.Client, umad.Port, error) {
		return mad.NewClient(stub{answer, make(chan mad.Packet, 16)}, mad.Options{MKey: a.MKey}), umad.Port{}, nil
	}}
}

func replyWith(request mad.Packet, data []byte) mad.Packet {
	reply, header := slices.Clone(request), request.Class().Header()
	header.Field("MadIsResponse").Set(reply, 1)
	header.Field("MadMethod").Set(reply, uint64(mad.Get))
	copy(reply.Data(), data)
	return reply
}

type exchange struct{ Request, Response hexBytes }

type recording struct {
	Name, Command, Stdout string
	Exchanges             []exchange
}

// sameRequest compares all but the transaction id.
func sameRequest(a, b []byte) bool { return bytes.Equal(a[:8], b[:8]) && bytes.Equal(a[16:], b[16:]) }

// replay runs a recorded command. Every recorded request must be sent byte for
// byte. The recordings leave out the queries that come before, which get filler.
func replay(t *testing.T, r recording, filler map[mad.AttrID][]byte) result {
	unsent := slices.Clone(r.Exchanges)
	got := runIn(t, stubbed(func(request mad.Packet) mad.Packet {
		i := slices.IndexFunc(unsent, func(e exchange) bool { return sameRequest(e.Request, request) })
		if i < 0 {
			if request.Method() != mad.Get {
				t.Errorf("a Set that was not recorded: %x", []byte(request))
			}
			return replyWith(request, filler[request.Attr()])
		}
		reply := unsent[i].Response
		unsent = slices.Delete(unsent, i, i+1)
		return mad.Packet(reply)
	}), r.Command)
	for _, e := range unsent {
		t.Errorf("not sent: %x", e.Request)
	}
	return got
}

func TestRecordedExchanges(t *testing.T) {
	replayed := 0
	for _, r := range vectors[[]recording](t, "exchanges.json") {
		tool, _, _ := strings.Cut(r.Command, " ")
		sets := mad.Packet(r.Exchanges[0].Request).Method() == mad.Set && tool != "ibqueryerrors"
		if _, ours := tools[tool]; !ours || r.Stdout == "" && !sets {
			continue
		}
		replayed++
		t.Run(r.Name, func(t *testing.T) {
			filler := map[mad.AttrID][]byte{mad.AttrClassPortInfo: {1, 1, 0x13, 0}, 0x17: {10: 0xb9, 0x24}}
			if sets {
				filler[mad.AttrClassPortInfo] = []byte{1, 1, 0xd3, 0, 0, 0, 0, 2 << 5}
			}
			got := replay(t, r, filler)
			if got.status != 0 {
				t.Fatalf("%+v", got)
			}
			if sets {
				return
			}
			// Upstream prints VL15Dropped as QP1Dropped too.
			want := strings.Replace(r.Stdout, "QP1Dropped:......................17185", "QP1Dropped:......................0", 1)
			if r.Command == "vendstat -w 21" {
				// It also names port 4 twice and port 20 never.
				label := regexp.MustCompile(`Port \d+`)
				if labels := label.FindAllString(got.stdout, -1); len(slices.Compact(slices.Sorted(slices.Values(labels)))) != 24 {
					t.Errorf("not 24 ports: %v", labels)
				}
				want, got.stdout = label.ReplaceAllString(want, ""), label.ReplaceAllString(got.stdout, "")
			}
			same(t, r.Command, got.stdout, want)
		})
	}
	if replayed != 14 {
		t.Errorf("replayed %d recordings", replayed)
	}
}

func TestVendorVectors(t *testing.T) {
	corrected := map[string]*strings.Replacer{
		"0xc738": strings.NewReplacer("ABCDEFAB'", "ABCDEF'"), // upstream reads on past the PSID
		// It takes these two for InfiniScale III.
		"0xd2f2": strings.NewReplacer("92.207.78", "14.1162.8106", "00.00.14", "09.222.25"),
		"0x1021": strings.NewReplacer("231.174.138", "25.587.1343", "00.00.25", "182.211.174"),
	}
	for _, v := range vectors[[]struct {
		Device string `json:"device_id"`
		Hex    hexBytes
		Stdout string
	}](t, "vendor.json") {
		if r := corrected[v.Device]; r != nil {
			v.Stdout = r.Replace(v.Stdout)
		}
		got := runIn(t, stubbed(func(request mad.Packet) mad.Packet { return replyWith(request, v.Hex) }), "vendstat -N 21")
		same(t, v.Device, got.stdout, v.Stdout)
	}
}

func TestLinkVectors(t *testing.T) {
	for _, v := range vectors[[]struct {
		Name   string
		Port0  hexBytes `json:"switch_port0"`
		Port1  hexBytes `json:"switch_port1"`
		CA     hexBytes `json:"ca_port"`
		Rate   string   `json:"ibnetdiscover"`
		Width  string   `json:"iblinkinfo_width"`
		Speed  string   `json:"iblinkinfo_speed"`
		Remark string   `json:"iblinkinfo_remark"`
	}](t, "links.json") {
		sw := &discover.Node{GUID: 1, Type: smp.Switch, NumPorts: 1, Info: new(smp.NodeInfo)}
		ca := &discover.Node{GUID: 2, Type: smp.CA, NumPorts: 1, Info: new(smp.NodeInfo)}
		setInfo(sw.AddPort(0), smp.PortInfo(v.Port0))
		setInfo(sw.AddPort(1), smp.PortInfo(v.Port1))
		setInfo(ca.AddPort(1), smp.PortInfo(v.CA))
		sw.Port(1).Peer, ca.Port(1).Peer, ca.Port(1).GUID = ca.Port(1), sw.Port(1), 3
		cache := write(t, "cache", string(encodeCache(topology{Fabric: discover.NewFabric([]*discover.Node{sw, ca}), from: ca})))
		if v.Name == "no extended speed in common" {
			v.Remark = "" // upstream offers FDR, which one end lacks
		}
		contains(t, runIn(t, noFabric, "ibnetdiscover --load-cache "+cache).stdout, "# \"\" lid 2 "+v.Rate+"\n")
		line := runIn(t, noFabric, "iblinkinfo --switches-only -l --load-cache "+cache).stdout
		m := regexp.MustCompile(`==\( *(\S+) +(.*) Active/  LinkUp\)==>.*" \( ?(.*?) ?\)\n`).FindStringSubmatch(line)
		if m == nil || !slices.Equal(m[1:], []string{v.Width, v.Speed, v.Remark}) {
			t.Errorf("%s: want %s, %s and %q in %s", v.Name, v.Width, v.Speed, v.Remark, line)
		}
	}
}

func TestNameVectors(t *testing.T) {
	corrected := map[string]string{
		"CapMask 0x2000": "IsCableInfoSupported", "CapMask 0x10000": "IsCommunicationManagementSupported",
		"CapabilityMask2 0x800": "IsExtendedSpeeds2Supported", "CapabilityMask2 0x1000": "IsLinkSpeedXDRSupported",
	}
	for field, names := range vectors[map[string]map[string]string](t, "names.json") {
		for value, want := range names {
			v, _ := number[uint64](value)
			line, layout, data := "smpquery portinfo 1", smp.PortInfo{}.Layout(), make([]byte, 64)
			layout.Field("CapMask").Set(data, uint64(smp.CapMask2))
			layout.Field("LinkSpeedExtSupported2").Set(data, 1)
			if field == "NodeType" {
				line, layout = "smpquery nodeinfo 1", smp.NodeInfo{}.Layout()
			}
			layout.Field(field).Set(data, v)
			if name, ok := corrected[field+" "+value]; ok {
				want = name
			}
			if strings.HasPrefix(field, "Cap") {
				want = strings.TrimSpace(value + "\n\t\t\t\t" + want)
			}
			got := runIn(t, stubbed(func(request mad.Packet) mad.Packet { return replyWith(request, data) }), line).stdout
			if !regexp.MustCompile(fmt.Sprintf(`\n%s:\.+%s\n($|\w)`, field, regexp.QuoteMeta(want))).MatchString(got) {
				t.Errorf("%s %s is not %q in:\n%s", field, value, want, got)
			}
		}
	}
}

func TestOddPortInfo(t *testing.T) {
	layout, data := smp.PortInfo{}.Layout(), make([]byte, 64)
	for name, v := range map[string]uint64{"Mkey": 0x1122334455, "CapabilityMask2": 2, "LinkWidthSupported": 2, "LinkSpeedEnabled": 15, "LinkSpeedSupported": 6} {
		layout.Field(name).Set(data, v)
	}
	got := runIn(t, stubbed(func(request mad.Packet) mad.Packet { return replyWith(request, data) }), "smpquery pi 1").stdout
	contains(t, got, "Mkey:............................<not displayed>\n", ".0x2\nLinkSpeedExtActive:", ".4X (IBA extension)\n",
		".2.5 Gbps or 5.0 Gbps or 10.0 Gbps or undefined (15)\n", ".5.0 Gbps or 10.0 Gbps (IBA extension)\n",
		"LinkWidthEnabled:................undefined (0)\n", "MtuCap:..........................?(0)\n")
}

func (stub) Planes() []mad.PortNum { return nil }
