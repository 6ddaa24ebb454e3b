package pma

import (
	"math/bits"
	"slices"
)

// Values holds some of a port's counters. A counter that it does not know is
// not zero: it was not read. A copy is independent of the original.
type Values struct {
	known, stuck, nonzero Set
	list                  []uint64 // of the nonzero counters only, since most are zero
}

// Known returns the counters that have a value.
func (v Values) Known() Set { return v.known }

// Stuck returns the counters that have stopped at their maximum. The true
// count is at least their value, and their rate is unknown.
func (v Values) Stuck() Set { return v.stuck }

// Nonzero returns the known counters that are above zero.
func (v Values) Nonzero() Set { return v.nonzero }

func (v Values) index(c Counter) int { return bits.OnesCount64(uint64(v.nonzero & (1<<c - 1))) }

// Get returns a counter's value and whether it is known.
func (v Values) Get(c Counter) (n uint64, known bool) {
	if v.nonzero.Has(c) {
		n = v.list[v.index(c)]
	}
	return n, v.known.Has(c)
}

// Map returns the value of each known counter. It is never nil.
func (v Values) Map() map[Counter]uint64 {
	m := map[Counter]uint64{}
	for c := range v.known.Each() {
		m[c], _ = v.Get(c)
	}
	return m
}

// Put records a counter's value.
func (v *Values) Put(c Counter, n uint64, stuck bool) {
	bit, i := Of(c), v.index(c)
	before, after := v.list[:i], v.list[i:]
	if v.nonzero.Has(c) {
		after = after[1:]
	}
	switch {
	case n != 0:
		v.list, v.nonzero = slices.Concat(before, []uint64{n}, after), v.nonzero|bit
	case v.nonzero.Has(c):
		v.list, v.nonzero = slices.Concat(before, after), v.nonzero&^bit
	}
	v.known |= bit
	v.stuck &^= bit
	if stuck {
		v.stuck |= bit
	}
}

// Only returns the values of the counters in keep.
func (v Values) Only(keep Set) Values {
	out := Values{known: v.known & keep, stuck: v.stuck & keep, nonzero: v.nonzero & keep}
	for c := range out.nonzero.Each() {
		out.list = append(out.list, v.list[v.index(c)])
	}
	return out
}

// With returns v with the counters of other added or replaced.
func (v Values) With(other Values) Values {
	for c := range other.known.Each() {
		n, _ := other.Get(c)
		v.Put(c, n, other.stuck.Has(c))
	}
	return v
}

// Widen returns v, from PortCounters, completed by wide, from PortCountersExtended.
//
// The 64-bit error counters cannot replace the narrow ones. Real adapters show
// zero in them beside thousands of symbol errors, and one showed 2^64 - 40. So a
// wide error counter is believed only where the narrow one is stuck, and only
// if it is larger and below 2^63. One that is merely equal may be a copy of the
// narrow one, so the counter stays stuck.
func (v Values) Widen(wide Values) Values {
	for c := range wide.known.Each() {
		n, _ := wide.Get(c)
		narrow, _ := v.Get(c)
		if Traffic.Has(c) || v.stuck.Has(c) && n > narrow && n < 1<<63 {
			v.Put(c, n, wide.stuck.Has(c))
		}
	}
	return v
}

// Decode returns the counters in a reply's data that a node with caps implements.
func (a Attribute) Decode(data []byte, caps Capabilities) Values {
	v := Values{known: caps.Counters(a)}
	for c := range v.known.Each() {
		var sum uint64
		for _, f := range places[a][c] {
			n := f.Get(data)
			sum += n
			if n == f.Max() {
				v.stuck |= Of(c)
			}
		}
		if sum != 0 {
			v.list, v.nonzero = append(v.list, sum), v.nonzero|Of(c)
		}
	}
	return v
}
