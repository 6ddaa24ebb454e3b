package mad_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

type hexBytes []byte

func (b *hexBytes) UnmarshalText(text []byte) (err error) {
	*b, err = hex.AppendDecode(nil, text)
	return err
}

func vectors[T any](t *testing.T, name string) (v T) {
	data, err := os.ReadFile(testenv.Project("testdata/vectors", name))
	if err := errors.Join(err, json.Unmarshal(data, &v)); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestLayoutsMatchLibibmad(t *testing.T) {
	layouts := map[string]mad.Layout{
		"MadHeader": mad.ClassPerformance.Header(), "DirectedRouteSMP": mad.ClassDirected.Header(), "SAHeader": mad.ClassSA.Header(),
		"ClassPortInfo": mad.ClassPortInfo{}.Layout(), "NodeInfo": smp.NodeInfo{}.Layout(), "SwitchInfo": smp.SwitchInfo{}.Layout(),
		"PortInfo": smp.PortInfo{}.Layout(), "PortInfoExtended": smp.PortInfoExtended{}.Layout(), "MlnxExtPortInfo": smp.MlnxExtPortInfo{}.Layout(),
	}
	for a := range pma.PortExtendedSpeedsCountersRSFEC + 1 {
		layouts[a.String()] = a.Layout()
	}
	for _, v := range vectors[[]struct {
		Name   string
		Fields mad.Layout
		Cases  []struct {
			Hex    hexBytes
			Values map[string]string
		}
	}](t, "attributes.json") {
		layout, ok := layouts[v.Name]
		if delete(layouts, v.Name); !ok {
			continue
		}
		if v.Name == "DirectedRouteSMP" || v.Name == "SAHeader" { // the vectors leave out the common part
			layout = slices.DeleteFunc(slices.Clone(layout), func(f mad.Field) bool { return !slices.Contains(v.Fields, f) })
		}
		slices.SortFunc(v.Fields, func(a, b mad.Field) int { return a.Bit - b.Bit })
		if diff := cmp.Diff(v.Fields, layout); diff != "" {
			t.Errorf("%s: %s", v.Name, diff)
		}
		for _, c := range v.Cases {
			for _, f := range layout {
				got := new(big.Int).SetUint64(f.Get(c.Hex))
				if f.Bits > 64 {
					got.SetBytes(f.Bytes(c.Hex))
				} else if data := slices.Clone(c.Hex); !setsOnlyItself(f, data) {
					t.Errorf("%s.%s: Set gives %x from %x", v.Name, f.Name, data, c.Hex)
				}
				if want, _ := new(big.Int).SetString(strings.TrimPrefix(c.Values[f.Name], "0x"), 16); got.Cmp(want) != 0 {
					t.Errorf("%s.%s = %#x, want %#x", v.Name, f.Name, got, want)
				}
			}
		}
	}
	if len(layouts) > 0 {
		t.Errorf("no vectors for %v", layouts)
	}
}

// setsOnlyItself complements f, and checks that exactly its bits changed.
func setsOnlyItself(f mad.Field, data []byte) bool {
	want := slices.Clone(data)
	for bit := f.Bit; bit < f.Bit+f.Bits; bit++ {
		want[bit/8] ^= 0x80 >> (bit % 8)
	}
	f.Set(data, ^f.Get(data))
	return bytes.Equal(data, want)
}

func TestCountersMatchLibibmad(t *testing.T) {
	checked := pma.Set(0)
	for _, v := range vectors[[]struct {
		Name  string
		ID    mad.AttrID `json:"attribute_id"`
		Cases []struct {
			Hex    hexBytes
			Values map[string]string
		}
	}](t, "attributes.json") {
		for a := range pma.PortExtendedSpeedsCountersRSFEC + 1 {
			if a.String() != v.Name {
				continue
			}
			if a.ID() != v.ID {
				t.Errorf("%v has id %#x, want %#x", a, a.ID(), v.ID)
			}
			for _, c := range v.Cases {
				values := a.Decode(c.Hex, ^pma.Capabilities(0))
				for counter := range values.Known().Each() {
					part := map[pma.Counter]string{pma.FECCorrectedBlocks: "FECCorrectableBlock", pma.FECUncorrectableBlocks: "FECUncorrectableBlock"}[counter]
					var want uint64
					for name, text := range c.Values {
						if n, _ := new(big.Int).SetString(text, 0); name == counter.String() || part != "" && strings.Contains(name, part) {
							want += n.Uint64()
						}
					}
					if got, _ := values.Get(counter); got != want {
						t.Errorf("%v in %v = %d, want %d", counter, a, got, want)
					}
				}
				checked |= values.Known()
			}
		}
	}
	if checked != pma.All {
		t.Errorf("not decoded: %v", pma.All&^checked)
	}
}

func path(exits ...mad.PortNum) (to mad.Route) {
	for _, exit := range exits {
		to.Path = to.Path.Via(exit)
	}
	return to
}

// A query makes the requests of one recorded run, and sums up the replies.
type query func(context.Context, *mad.Client) (string, error)

func nodeInfo(to mad.Route) query {
	return func(ctx context.Context, c *mad.Client) (string, error) {
		n, err := smp.GetNodeInfo(ctx, c, to)
		return fmt.Sprint(n.Type(), n.GUID(), n.PortGUID(), n.LocalPort(), n.NumPorts(), n.Device()), err
	}
}

func portInfo(to mad.Route, port mad.PortNum, extended bool) query {
	return func(ctx context.Context, c *mad.Client) (string, error) {
		p, err := smp.GetPortInfo(ctx, c, to, port, extended)
		l := p.Link(smp.CapExtendedSpeeds)
		return fmt.Sprint(p.Address().LID, l.State, l.Phys, l.Rate), err
	}
}

func switchInfo(to mad.Route) query {
	return func(ctx context.Context, c *mad.Client) (string, error) {
		s, err := smp.GetSwitchInfo(ctx, c, to)
		return fmt.Sprint(s.EnhancedPort0()), err
	}
}

// read gives the counters that were planted, leaving out ibsim's own traffic.
func read(lid mad.LID, attr pma.Attribute, port mad.PortNum) query {
	return func(ctx context.Context, c *mad.Client) (string, error) {
		v, err := pma.Agent{Client: c, LID: lid, Capabilities: 0x1300}.Read(ctx, attr, port)
		var values []uint64
		for counter := range (v.Nonzero() &^ pma.Of(pma.PortRcvData, pma.PortXmitPkts, pma.PortRcvPkts)).Each() {
			if n, _ := v.Get(counter); counter != pma.PortXmitData || attr == pma.PortCountersExtended {
				values = append(values, n)
			}
		}
		return fmt.Sprint(values), err
	}
}

func reset(lid mad.LID, port mad.PortNum, caps pma.Capabilities, counters pma.Set, attrs ...pma.Attribute) query {
	return func(ctx context.Context, c *mad.Client) (_ string, err error) {
		for _, attr := range attrs {
			err = errors.Join(err, pma.Agent{Client: c, LID: lid, Capabilities: caps}.Clear(ctx, attr, port, counters))
		}
		return "", err
	}
}

func TestRequestsMatchRecordedOnes(t *testing.T) {
	const narrow, wide, modern = pma.PortCounters, pma.PortCountersExtended, 0xd300 | pma.CapWideErrors
	cases := map[string]struct {
		ask  query
		want string
		err  error
		// Where ours differs on purpose, the recorded request's byte is zeroed.
		zero int
	}{
		"DR NodeInfo, 0 hops":         {ask: nodeInfo(path()), want: "ca 0x0002c90300a10010 0x0002c90300a10011 1 2 ConnectX-5"},
		"DR NodeInfo, 1 hop":          {ask: nodeInfo(path(1)), want: "switch 0x0002c90300b20020 0x0002c90300b20020 3 8 SwitchX"},
		"DR NodeInfo, 3 hops":         {ask: nodeInfo(path(1, 5, 6)), want: "ca 0x0002c90300c30040 0x0002c90300c30041 1 1 ConnectX-6"},
		"DR through a CA (times out)": {ask: nodeInfo(path(1, 5, 6, 1)), err: mad.ErrTimeout},
		"DR NodeDescription": {want: "node02 mlx5_0", ask: func(ctx context.Context, c *mad.Client) (string, error) {
			return smp.GetDescription(ctx, c, path(1, 5, 6))
		}},
		"DR SwitchInfo":              {ask: switchInfo(path(1)), want: "true"},
		"DR SwitchInfo on a CA":      {ask: switchInfo(path(1, 5, 6)), err: mad.StatusUnsupported},
		"DR PortInfo, switch port 0": {ask: portInfo(path(1), 0, false), want: "1 Active LinkUp 4xSDR"},
		"DR PortInfo, Down port":     {ask: portInfo(path(1), 1, false), want: "0 Down Polling ?????"},
		"DR PortInfo, no such port":  {ask: portInfo(path(1), 9, false), err: mad.StatusBadValue},
		"LID-routed PortInfo":        {ask: portInfo(mad.Route{LID: 21}, 1, false), want: "21 Active LinkUp 2xHDR"},

		"DR PortInfo, switch port 3, modifier bit 31, M_Key": {ask: portInfo(path(1), 3, true), want: "0 Active LinkUp 4xEDR"},
		"DR Mellanox ExtendedPortInfo, FDR10": {want: "FDR10", ask: func(ctx context.Context, c *mad.Client) (string, error) {
			m, err := smp.GetMlnxExtPortInfo(ctx, c, path(1), 5)
			return smp.Link{Rate: smp.Rate{Speed: smp.QDR}}.WithMlnx(m).Speed.String(), err
		}},
		// libibmad puts a PortSelect even here, where there is no such field.
		"PMA ClassPortInfo, switch": {zero: 65, want: "[AllPortSelect ExtendedWidth PortXmitWait]", ask: func(ctx context.Context, c *mad.Client) (string, error) {
			a, err := pma.Open(ctx, c, 2)
			return fmt.Sprint(a.Capabilities.Names()), err
		}},
		"Get PortCounters":                     {ask: read(2, narrow, 6), want: "[4660 86 120 39612 57072 4951 9320 17 34 3 12 17185 195939070]"},
		"Get PortCounters, AllPortSelect":      {ask: read(2, narrow, pma.AllPorts), want: "[4660 86 120 39612 57072 4951 255 17 34 3 12 17185 195939070]"},
		"Get PortCountersExtended":             {ask: read(2, wide, 6), want: "[81985529216487039]"},
		"Get PortXmitDiscardDetails":           {ask: read(2, pma.PortXmitDiscardDetails, 6), want: "[9]"},
		"Get PortRcvErrorDetails":              {ask: read(2, pma.PortRcvErrorDetails, 6), want: "[3]"},
		"Get PortCounters, wrong port of a CA": {ask: read(11, narrow, 2), err: mad.StatusBadValue},

		"Set PortCounters and Extended, switch": {ask: reset(2, pma.AllPorts, 0x1300, pma.All, narrow, wide)},
		"Set PortCounters and Extended, CA":     {ask: reset(3, 1, 0x1200, pma.All, narrow, wide)},
		"Set PortCounters with QP1Dropped":      {ask: reset(2, 6, modern, pma.All, narrow)},
		// perfquery also sets the eight select bits that mean nothing.
		"Set PortCountersExtended with QP1Dropped":         {zero: 66, ask: reset(2, 6, modern, pma.All, wide)},
		"Set, errors only, PMA with 64-bit error counters": {ask: reset(2, pma.AllPorts, modern, pma.Errors|pma.Of(pma.PortXmitWait), narrow, wide)},

		"Vendor ClassPortInfo and GeneralInfo": {want: "25.2220.3421", ask: func(ctx context.Context, c *mad.Client) (string, error) {
			_, err := c.Do(ctx, mad.Request{To: mad.Route{LID: 21}, Class: mad.ClassMellanox, Method: mad.Get, Attr: mad.AttrClassPortInfo})
			g, err2 := mlx.GetGeneralInfo(ctx, c, 21)
			return g.Firmware().Version.String(), errors.Join(err, err2)
		}},
		"SA GetTable NodeRecord by LID": {want: "112", ask: func(ctx context.Context, c *mad.Client) (string, error) {
			p, err := c.Do(ctx, mad.Request{To: mad.Route{LID: 11}, Class: mad.ClassSA, Method: mad.GetTable, Attr: 0x11, Components: 1, Data: []byte{0, 21}})
			return fmt.Sprint(len(p) - 56), err
		}},
	}
	for _, run := range vectors[[]struct {
		Name      string
		Exchanges []struct {
			Request, Response hexBytes
			Header            hexBytes `json:"request_umad"`
			ResponseHeader    hexBytes `json:"response_umad"`
		}
	}](t, "exchanges.json") {
		c, ok := cases[run.Name]
		if delete(cases, run.Name); !ok {
			continue
		}
		t.Run(run.Name, func(t *testing.T) {
			w := newWire(func(w *wire, s sent) {
				x := run.Exchanges[s.n]
				copy(x.Request[8:16], s.packet[8:])
				copy(x.Response[12:16], s.packet[12:])
				if c.zero != 0 {
					x.Request[c.zero] = 0
				}
				if !bytes.Equal(s.packet, x.Request) {
					t.Errorf("sent %x\nwant %x", s.packet, x.Request)
				}
				if got := fmt.Sprintf("%08x%08x%04x%02x", s.to.QP, s.to.QKey, s.to.LID, s.to.SL); got != hex.EncodeToString(x.Header[20:31]) {
					t.Errorf("sent to %s, want %x", got, x.Header[20:31])
				}
				m := message{packet: mad.Packet(x.Response)}
				if x.ResponseHeader[4] != 0 {
					m.err = mad.ErrTimeout
				}
				w.incoming <- m
			})
			opts := mad.Options{Tries: 1, Timeout: 10 * time.Second}
			if strings.Contains(run.Name, "M_Key") {
				opts.MKey = 0x1122334455667788
			}
			got, err := c.ask(t.Context(), w.client(t, opts))
			if !errors.Is(err, c.err) || err == nil && got != c.want || len(w.log()) != len(run.Exchanges) {
				t.Errorf("%d requests gave %q, %v; want %q, %v", len(w.log()), got, err, c.want, c.err)
			}
		})
	}
	for name := range cases {
		t.Errorf("%q was not recorded", name)
	}
}

func TestFirmwareMatchesVendstat(t *testing.T) {
	// vendstat does not know the two NDR devices, and prints past a full PSID.
	corrected := strings.NewReplacer("92.207.78", "14.1162.8106", "231.174.138", "25.587.1343", "CDEFAB'", "CDEF'", "  08.", "  8.")
	for _, v := range vectors[[]struct {
		Hex    hexBytes
		Stdout string
	}](t, "vendor.json") {
		var g mlx.GeneralInfo
		copy(g[:], v.Hex)
		fw := g.Firmware()
		date, _ := time.Parse(time.DateOnly, fw.Date)
		field := func(name string) uint64 { return g.Layout().Field(name).Get(g[:]) }
		got := fmt.Sprintf("hw_dev_rev:  0x%04x\nhw_dev_id:   0x%04x\nhw_uptime:   0x%06x\nfw_version:  %v\nfw_build_id: 0x%04x\nfw_date:     %s\nfw_psid:     '%s'\nfw_ini_ver:  %d\n",
			fw.Revision, field("DeviceId"), fw.Uptime, fw.Version, field("BuildId"), date.Format("01/02/2006"), fw.PSID, field("IniFileVersion"))
		if id := field("DeviceId"); id != 0xd2f2 && id != 0x1021 {
			got += fmt.Sprintf("sw_version:  %02d.%02d.%02d\n", field("SwMajor"), field("SwMinor"), field("SwSubMinor"))
		}
		if want := corrected.Replace(v.Stdout); !strings.HasPrefix(want, got) {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}
