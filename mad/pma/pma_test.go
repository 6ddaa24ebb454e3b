package pma_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// An agent is a transport that answers its nth request with data(n).
type agent struct {
	data     func(n int) []byte
	requests int
	replies  chan mad.Packet
}

func (a *agent) Send(_ mad.Address, p mad.Packet, _ time.Duration) error {
	p = slices.Clone(p)
	p[3] = 0x81
	copy(p.Data(), a.data(a.requests))
	a.requests++
	a.replies <- p
	return nil
}

func (a *agent) Receive() (mad.Packet, error) {
	if p, ok := <-a.replies; ok {
		return p, nil
	}
	return nil, os.ErrClosed
}

func (a *agent) Close() error { close(a.replies); return nil }

func connect(t *testing.T, data func(int) []byte) (*agent, *mad.Client) {
	a := &agent{data: data, replies: make(chan mad.Packet, 1)}
	c := mad.NewClient(a, mad.Options{Timeout: time.Minute})
	t.Cleanup(func() { _ = c.Close() })
	return a, c
}

func TestCapabilitiesDecideWhatIsKnown(t *testing.T) {
	for _, c := range []struct {
		caps         pma.Capabilities
		narrow, wide string
	}{
		{0, "", ""},
		{0x0400, "", "PortXmitData PortRcvData PortXmitPkts PortRcvPkts"},
		{0x1200, " PortXmitWait", "traffic"},
		{0x25300, " PortXmitWait", "errors traffic PortXmitWait"},
		{0x2d300, " PortXmitWait QP1Dropped", "errors traffic PortXmitWait QP1Dropped"},
		{0x20000, "", ""},
	} {
		narrow, _ := c.caps.Counters(pma.PortCounters).MarshalText()
		wide, _ := c.caps.Counters(pma.PortCountersExtended).MarshalText()
		if string(narrow) != "errors"+c.narrow+" PortXmitData PortRcvData PortXmitPkts PortRcvPkts" || string(wide) != c.wide {
			t.Errorf("%#x: %q and %q", c.caps, narrow, wide)
		}
	}
}

func TestWiden(t *testing.T) {
	for _, c := range []struct {
		counter            pma.Counter
		narrow, wide, want uint64
		stuck              bool
	}{
		{pma.SymbolErrorCounter, 26, 0, 26, false},
		{pma.SymbolErrorCounter, 26, 99, 26, false},
		{pma.SymbolErrorCounter, 65535, 0, 65535, true},
		{pma.SymbolErrorCounter, 65535, 70000, 70000, false},
		{pma.PortRcvErrors, 65535, math.MaxUint64 - 39, 65535, true},
		{pma.LocalLinkIntegrityErrors, 15, 3, 15, true},
		{pma.PortXmitData, 0, 1 << 63, 1 << 63, false},
	} {
		decode := func(a pma.Attribute, n uint64) pma.Values {
			data := make([]byte, 192)
			a.Layout().Field(c.counter.String()).Set(data, n)
			return a.Decode(data, 0x25300)
		}
		v := decode(pma.PortCounters, c.narrow).Widen(decode(pma.PortCountersExtended, c.wide))
		if got, _ := v.Get(c.counter); got != c.want || v.Stuck().Has(c.counter) != c.stuck {
			t.Errorf("%+v: %d, stuck: %v", c, got, v.Stuck())
		}
	}
}

func TestReadBelievesOnlySoundReplies(t *testing.T) {
	for name, c := range map[string]struct {
		attr     pma.Attribute
		data     func(n int) []byte
		requests int
		err      error
	}{
		"echoed":                 {pma.PortCounters, func(int) []byte { return []byte{0, 3} }, 1, nil},
		"not echoed":             {pma.PortCounters, func(int) []byte { return []byte{0, 0} }, 1, nil},
		"odd but steady":         {pma.PortCounters, func(int) []byte { return []byte{7, 1} }, 2, nil},
		"never the same":         {pma.PortCounters, func(n int) []byte { return []byte{7, byte(n)} }, 5, pma.ErrNonsense},
		"details":                {pma.PortRcvErrorDetails, func(int) []byte { return []byte{0, 3} }, 1, nil},
		"details of Linux's own": {pma.PortRcvErrorDetails, func(int) []byte { return []byte{0, 0, 0, 0, 0, 77} }, 1, mad.StatusUnsupported},
	} {
		a, client := connect(t, c.data)
		if _, err := (pma.Agent{Client: client, LID: 1}).Read(t.Context(), c.attr, 3); !errors.Is(err, c.err) || a.requests != c.requests {
			t.Errorf("%s: %v after %d requests", name, err, a.requests)
		}
	}
}

// libibmad takes an empty mask for "everything".
func TestClearingNothingSendsNothing(t *testing.T) {
	a, client := connect(t, nil)
	err := pma.Agent{Client: client, LID: 1, Capabilities: pma.CapExtended}.Clear(t.Context(), pma.PortCountersExtended, 1, pma.Errors)
	if err != nil || a.requests != 0 {
		t.Errorf("%v after %d requests", err, a.requests)
	}
}

func TestCopiesAreIndependent(t *testing.T) {
	var v pma.Values
	v.Put(pma.PortRcvErrors, 5, false)
	v.Put(pma.SymbolErrorCounter, 65535, true)
	other := v
	other.Put(pma.PortRcvErrors, 6, false)
	other.Put(pma.SymbolErrorCounter, 0, false)
	got, err := json.Marshal([]pma.Values{v, other})
	const known = `{"known":"SymbolErrorCounter PortRcvErrors",`
	if want := `[` + known + `"stuck":"SymbolErrorCounter","nonzero":{"PortRcvErrors":5,"SymbolErrorCounter":65535}},` + known + `"nonzero":{"PortRcvErrors":6}}]`; string(got) != want {
		t.Errorf("%s, %v", got, err)
	}
}

// FuzzReplies lets an agent answer anything. What is decoded must survive being saved.
func FuzzReplies(f *testing.F) {
	f.Add([]byte{1, 1, 0xd3, 0, 0, 0, 0, 0x52})
	f.Add(slices.Repeat([]byte{0xff}, 232))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, c := connect(t, func(int) []byte { return data })
		a, err := pma.Open(t.Context(), c, 1)
		if err != nil {
			t.Fatal(err)
		}
		var v, loaded pma.Values
		for attr := range pma.PortExtendedSpeedsCountersRSFEC + 1 {
			read, _ := a.Read(t.Context(), attr, 1)
			if v = v.Widen(read).With(read); read.Known()&^a.Capabilities.Counters(attr) != 0 || read.Stuck()&^read.Nonzero() != 0 {
				t.Errorf("%v: %+v", attr, read)
			}
		}
		saved, err := json.Marshal(v)
		if err := errors.Join(err, json.Unmarshal(saved, &loaded)); err != nil || fmt.Sprint(loaded) != fmt.Sprint(v) {
			t.Errorf("%v came back as %v: %v", v, loaded, err)
		}
		g, err := mlx.GetGeneralInfo(t.Context(), c, 1)
		if psid := g.Firmware().PSID; err != nil || slices.ContainsFunc([]byte(psid), func(b byte) bool { return b < ' ' || b > '~' }) {
			t.Errorf("PSID %q: %v", psid, err)
		}
	})
}

func (*agent) Planes() []mad.PortNum { return nil }
