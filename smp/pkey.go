package smp

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
)

// A PKey names a partition in its low 15 bits. The high bit marks a full member.
type PKey uint16

// FullMember is the bit of a [PKey] that lets a port talk to limited members.
const FullMember PKey = 0x8000

// PKeysPerBlock is how many slots one query reads.
const PKeysPerBlock = 32

// Partition returns k without its membership. Zero is an empty slot.
func (k PKey) Partition() PKey { return k &^ FullMember }

// Full reports whether k is a full member's.
func (k PKey) Full() bool { return k&FullMember != 0 }

func (k PKey) String() string { return fmt.Sprintf("0x%04x", uint16(k)) }

// MarshalText implements [encoding.TextMarshaler].
func (k PKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText needs the 0x, since people write P_Keys in hexadecimal with and without it.
func (k *PKey) UnmarshalText(text []byte) error {
	digits, ok := strings.CutPrefix(strings.ToLower(string(text)), "0x")
	v, err := strconv.ParseUint(digits, 16, 16)
	if !ok || err != nil || PKey(v).Partition() == 0 {
		return fmt.Errorf("%q is not a P_Key such as 0x10, or 0x8010 for a full member", text)
	}
	*k = PKey(v)
	return nil
}

// PKeys are a port's partitions, in order, each with its best membership.
type PKeys []PKey

// PKeysOf returns the partitions of a table, whose slots may be empty or hold both forms of a key.
func PKeysOf(slots []PKey) PKeys {
	keys := PKeys{}
	for _, k := range slots {
		if k.Partition() != 0 && (k.Full() || !slices.Contains(slots, k|FullMember)) {
			keys = append(keys, k)
		}
	}
	slices.SortFunc(keys, func(a, b PKey) int { return int(a.Partition()) - int(b.Partition()) })
	return slices.Compact(keys)
}

// Has reports whether keys are in k's partition, as a full member if k is one.
func (keys PKeys) Has(k PKey) bool {
	return slices.Contains(keys, k) || slices.Contains(keys, k|FullMember)
}

// TalksTo reports whether two ports share a partition of which one of them is a full member.
func (keys PKeys) TalksTo(others PKeys) bool {
	return slices.ContainsFunc(keys, func(k PKey) bool { return others.Has(k ^ FullMember) })
}

func (keys PKeys) String() string {
	if len(keys) == 0 {
		return "none"
	}
	return strings.Trim(fmt.Sprint([]PKey(keys)), "[]")
}

// GetPKeyTable reads so many slots of a table. port is that of a switch, and 0 for
// any other node, which answers for the port by which the query arrives.
func GetPKeyTable(ctx context.Context, c *mad.Client, to mad.Route, port mad.PortNum, slots uint16) (table []PKey, err error) {
	for block := uint32(0); len(table) < int(slots); block++ {
		data, err := Get(ctx, c, to, AttrPKeyTable, uint32(port)<<16|block)
		if err != nil {
			return nil, err
		}
		for slot := range slices.Chunk(data[:], 2) {
			table = append(table, PKey(binary.BigEndian.Uint16(slot)))
		}
	}
	return table[:slots], nil
}
