package mad_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/mad"
)

// replay returns the request that would send p again.
func replay(p mad.Packet) mad.Request {
	return mad.Request{To: mad.Route{LID: 41}, Class: p.Class(), Method: p.Method(), Attr: p.Attr(), Modifier: p.Modifier(), Data: p.Data()}
}

// leaves reports whether r reaches the wire.
func leaves(t *testing.T, r mad.Request) bool {
	w := newWire(func(w *wire, s sent) { w.deliver(s.reply(0)) })
	_, err := w.client(t, mad.Options{}).Do(t.Context(), r)
	sent := len(w.log()) > 0
	if sent != (err == nil) {
		t.Errorf("sent is %v, and the error is %v", sent, err)
	}
	return sent
}

// The packets are mstflint's, and the places of their fields are from its register tables.
func TestRegistersCannotBeWrittenOrCleared(t *testing.T) {
	type exchange struct {
		Note string
		MADs []struct{ Request hexBytes }
	}
	envelopes := map[[2]int]bool{}
	for _, e := range vectors[[]exchange](t, "phy-exchanges.json") {
		for _, recorded := range e.MADs {
			p := mad.Packet(recorded.Request)
			harmless := p.Method() == mad.Get && !strings.Contains(e.Note, "clear bit")
			if leaves(t, replay(p)) != harmless {
				t.Errorf("%s: harmless is %v", e.Note, harmless)
			}
			register := 36
			switch {
			case p.Attr() == 0x17:
				continue
			case p.Attr() == 0xff52 && p.Class().IsSMP():
				register = 84
			case p.Attr() == 0xff52:
				register = 52
			}
			envelopes[[2]int{int(p.Class()), register}] = true
			read := slices.Clone(p)
			read[3], read[register+4] = byte(mad.Get), read[register+4]&^0x80
			if !leaves(t, replay(read)) {
				t.Errorf("%s: refused as a plain Get", e.Note)
			}
			harm := map[string][2]int{"the clear bit": {register + 4, 0x80}, "a Set": {3, 2}, "another method": {3, 3}}
			if p.Attr() == 0xff52 {
				harm["a write in the TLV"] = [2]int{register - 14, 2}
				harm["a longer operation"] = [2]int{register - 19, 5}
				harm["another TLV before the register"] = [2]int{register - 4, 2 << 3}
			}
			for name, edit := range harm {
				harmful := slices.Clone(read)
				harmful[edit[0]] = byte(edit[1])
				if leaves(t, replay(harmful)) {
					t.Errorf("%s: sent with %s", e.Note, name)
				}
			}
		}
	}
	if len(envelopes) != 4 {
		t.Errorf("tried only the envelopes %v", envelopes)
	}
}

func TestOtherSets(t *testing.T) {
	vendorSet := func(attr mad.AttrID) mad.Request {
		return mad.Request{To: mad.Route{LID: 1}, Class: mad.ClassMellanox, Method: mad.Set, Attr: attr}
	}
	if !leaves(t, vendorSet(0x91)) || !leaves(t, counters(1, mad.Set)) {
		t.Error("selecting or clearing counters is refused")
	}
	// These reset the chip, name its firmware, write its address space, and are not known.
	for _, attr := range []mad.AttrID{0x12, 0x17, 0x50, 0x90, 0xff50, 0x1234} {
		if leaves(t, vendorSet(attr)) {
			t.Errorf("a Set of attribute %#x is sent", uint16(attr))
		}
	}
	other := vendorSet(0x91)
	other.Method = 3
	if leaves(t, other) {
		t.Error("a method that is neither Get nor Set is sent")
	}
}

// A ring gives each port its GUID as M_Key, and the next number as vendor key.
type ring struct{}

func (ring) Key(class mad.Class, port mad.GUID) mad.Key {
	if class == mad.ClassMellanox && port != 0 {
		port++
	}
	return mad.Key(port)
}
func (ring) Neighbor(mad.GUID, mad.PortNum) mad.GUID { return 0 }
func (ring) PerPort() bool                           { return true }

func TestKeyFollowsTheOwner(t *testing.T) {
	w := newWire(func(w *wire, s sent) { w.deliver(s.reply(0)) })
	c := w.client(t, mad.Options{Keys: ring{}, LocalGUID: 0x100})
	c.SetOwners(map[mad.LID]mad.GUID{5: 0x500})
	owned := directed(1)
	owned.To.Owner = 0x200
	byLID := func(class mad.Class, lid mad.LID) mad.Request {
		return mad.Request{To: mad.Route{LID: lid}, Class: class, Method: mad.Get}
	}
	for i, r := range []struct {
		request mad.Request
		key     uint64
	}{
		{directed(), 0x100}, {directed(1), 0}, {owned, 0x200},
		{byLID(mad.ClassSMP, 5), 0x500}, {byLID(mad.ClassSMP, 6), 0},
		{byLID(mad.ClassMellanox, 5), 0x501}, {byLID(mad.ClassMellanox, 6), 0},
		{byLID(mad.ClassPerformance, 5), 0}, {byLID(mad.ClassSA, 5), 0},
	} {
		reply, err := c.Do(t.Context(), r.request)
		if err != nil {
			t.Fatal(err)
		}
		if key := binary.BigEndian.Uint64(w.log()[i].packet[24:]); key != r.key {
			t.Errorf("request %d carried key %#x, want %#x", i, key, r.key)
		}
		if !bytes.Equal(reply[24:32], make([]byte, 8)) {
			t.Errorf("reply %d still holds the key", i)
		}
	}
}

// MTMP is register 0x900a, and mstflint has mtr in the second bit of its byte 8.
func TestPeakTemperatureCannotBeReset(t *testing.T) {
	const register = 12 // after the key and the block number
	for _, tc := range []struct {
		id     uint32
		bits   byte
		leaves bool
	}{{0x900a, 0, true}, {0x900a, 0x40, false}, {0x900a, 0x80, true}, {0x5008, 0x40, true}} {
		r := mad.Request{To: mad.Route{LID: 1}, Class: mad.ClassMellanox, Method: mad.Get, Attr: 0x51, Modifier: tc.id, Data: make([]byte, 64)}
		if r.Data[register+8] = tc.bits; leaves(t, r) != tc.leaves {
			t.Errorf("%+v is wrong", tc)
		}
	}
}
