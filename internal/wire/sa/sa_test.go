package sa

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
)

// local is the port from which the vectors were recorded, but for its SM's SL.
var local = umad.Port{GUID: 0x0002c90300a10011, Prefix: 0xfe80 << 48, SMLID: 11, SMSL: 9}

// A fakeSA gives one reply to the SA's class, or none, and echoes other requests.
type fakeSA struct {
	reply    mad.Packet
	requests []mad.Packet
	last     mad.Address
	replies  chan mad.Packet
}

func (f *fakeSA) Send(to mad.Address, request mad.Packet, _ time.Duration) error {
	f.last = to
	reply, header := slices.Clone(request), request.Class().Header()
	if request.Class() == mad.ClassSA {
		if f.requests, reply = append(f.requests, request), slices.Clone(f.reply); reply == nil {
			return nil
		}
	}
	header.Field("MadIsResponse").Set(reply, 1)
	header.Field("MadTRID").Set(reply, header.Field("MadTRID").Get(request))
	f.replies <- reply
	return nil
}

func (f *fakeSA) Receive() (mad.Packet, error) {
	if reply, ok := <-f.replies; ok {
		return reply, nil
	}
	return nil, net.ErrClosed
}

func (f *fakeSA) Close() error {
	close(f.replies)
	return nil
}

func answering(t *testing.T, reply []byte) (*fakeSA, *mad.Client) {
	f := &fakeSA{reply: reply, replies: make(chan mad.Packet, 1)}
	c := mad.NewClient(f, mad.Options{})
	t.Cleanup(func() { _ = c.Close() })
	return f, c
}

// slTo returns the service level of a counter query to lid.
func (f *fakeSA) slTo(t *testing.T, c *mad.Client, lid mad.LID) mad.SL {
	if _, err := c.Do(t.Context(), mad.Request{To: mad.Route{LID: lid}, Class: mad.ClassPerformance, Method: mad.Get}); err != nil {
		t.Fatal(err)
	}
	return f.last.SL
}

// recorded returns an exchange between infiniband-diags and OpenSM.
func recorded(t *testing.T, name string) (request, response []byte) {
	var all []struct {
		Name      string
		Exchanges []struct{ Request, Response string }
	}
	data, err := os.ReadFile(testenv.Project("testdata", "vectors", "exchanges.json"))
	if err = errors.Join(err, json.Unmarshal(data, &all)); err != nil {
		t.Fatal(err)
	}
	for _, r := range all {
		if r.Name == name {
			request, _ = hex.DecodeString(r.Exchanges[0].Request)
			response, _ = hex.DecodeString(r.Exchanges[0].Response)
		}
	}
	return request, response
}

func (f *fakeSA) asked(t *testing.T, want []byte) {
	const afterTID = 16
	if got := f.requests[0]; !bytes.Equal(got[:8], want[:8]) || !bytes.Equal(got[afterTID:], want[afterTID:]) || f.last.LID != 11 || f.last.SL != 9 {
		t.Errorf("sent to %+v\n%x, want\n%x", f.last, []byte(got), want)
	}
}

func TestResolve(t *testing.T) {
	request, response := recorded(t, "SA Get PathRecord by port GUID")
	f, c := answering(t, response)
	if path, err := Resolve(t.Context(), c, local, 0x0002c90300c30041); err != nil || path != (Path{0x0002c90300c30041, 21, 0}) {
		t.Errorf("got %+v, %v", path, err)
	}
	f.asked(t, request)

	_, response = recorded(t, "SA Get PathRecord, unknown GUID")
	_, c = answering(t, response)
	if _, err := Resolve(t.Context(), c, local, 0x55); err == nil || !strings.Contains(err.Error(), "knows no port") {
		t.Errorf("got %v", err)
	}
}

const headerSize = 56

func TestLongTable(t *testing.T) {
	request, response := recorded(t, "SA GetTable PathRecord, all destinations")
	table := slices.Clone(response[:headerSize])
	for lid := 1; lid <= 1000; lid++ {
		record := slices.Clone(response[headerSize:][:recordSize])
		record[40], record[41], record[53] = byte(lid>>8), byte(lid), 0xf0|byte(lid%7)
		table = append(table, record...)
	}
	f, c := answering(t, append(table, 1, 2, 3))
	if err := UsePathSLs(t.Context(), c, local); err != nil {
		t.Fatal(err)
	}
	f.asked(t, request)
	for lid, want := range map[mad.LID]mad.SL{1: 1, 11: 4, 1000: 6, 1001: 0} {
		if got := f.slTo(t, c, lid); got != want {
			t.Errorf("LID %d has SL %d, want %d", lid, got, want)
		}
	}
}

func TestNoPaths(t *testing.T) {
	_, response := recorded(t, "SA GetTable PathRecord, all destinations")
	noStride := slices.Clone(response)
	fStride.Set(noStride, 0)
	for name, reply := range map[string][]byte{"silence": nil, "an empty table": response[:headerSize], "no stride": noStride} {
		synctest.Test(t, func(t *testing.T) {
			f, c := answering(t, reply)
			began := time.Now()
			if err := UsePathSLs(t.Context(), c, local); err == nil || time.Since(began) > timeout || len(f.requests) > 2 {
				t.Errorf("%s: %v after %v and %d requests", name, err, time.Since(began), len(f.requests))
			}
			if sl := f.slTo(t, c, local.SMLID); sl != 0 {
				t.Errorf("%s: the SM's port has SL %d", name, sl)
			}
		})
	}
}

func (*fakeSA) Planes() []mad.PortNum { return nil }
