package mad

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
)

// A Field is a big-endian run of bits in an attribute. Bit counts from the top
// bit of byte 0.
type Field struct {
	Name      string
	Bit, Bits int
}

// Get returns the field's value, or the last 64 bits of a wider field.
func (f Field) Get(b []byte) uint64 {
	// Nearly every field lies within one word, which takes a single load.
	if word, skip := b[f.Bit>>3:], f.Bit&7; len(word) >= 8 && skip+f.Bits <= 64 {
		return binary.BigEndian.Uint64(word) << skip >> uint(64-f.Bits)
	}
	end := f.Bit + f.Bits
	var v uint64
	for _, octet := range b[f.Bit/8 : (end+7)/8] {
		v = v<<8 | uint64(octet)
	}
	return v >> (-end & 7) & f.Max()
}

// Set stores as much of v as fits in the field.
func (f Field) Set(b []byte, v uint64) {
	if word, after := b[f.Bit>>3:], 64-f.Bit&7-f.Bits; len(word) >= 8 && after >= 0 {
		mask := f.Max() << after
		binary.BigEndian.PutUint64(word, binary.BigEndian.Uint64(word)&^mask|v<<after&mask)
		return
	}
	end := f.Bit + f.Bits
	mask := f.Max() << (-end & 7)
	v = v << (-end & 7) & mask
	for i := (end - 1) / 8; i >= f.Bit/8; i-- {
		b[i] = b[i]&^byte(mask) | byte(v)
		v, mask = v>>8, mask>>8
	}
}

// Max returns the value of all ones, at which a counter sticks.
func (f Field) Max() uint64 { return 1<<f.Bits - 1 }

// Bytes returns the part of b that a field of whole bytes occupies.
func (f Field) Bytes(b []byte) []byte { return b[f.Bit/8 : (f.Bit+f.Bits)/8] }

// A Layout lists an attribute's fields in wire order, under libibmad's names.
type Layout []Field

// MustLayout builds a Layout from words of the form Name:bits. The name "-"
// is reserved space, and Name*N:bits stands for Name0 to NameN-1. It is meant
// for literals and panics on a malformed word.
func MustLayout(spec string) Layout {
	number := func(s string) int {
		n, err := strconv.Atoi(s)
		if err != nil {
			panic(fmt.Sprintf("mad: bad layout: %v", err))
		}
		return n
	}
	var layout Layout
	bit := 0
	for word := range strings.FieldsSeq(spec) {
		name, width, _ := strings.Cut(word, ":")
		bits := number(width)
		names := []string{name}
		if stem, count, ok := strings.Cut(name, "*"); ok {
			names = names[:0]
			for i := range number(count) {
				names = append(names, stem+strconv.Itoa(i))
			}
		}
		for _, name := range names {
			if name != "-" {
				layout = append(layout, Field{name, bit, bits})
			}
			bit += bits
		}
	}
	return layout
}

// Lookup returns the field with that name, if there is one.
func (l Layout) Lookup(name string) (Field, bool) {
	for _, f := range l {
		if f.Name == name {
			return f, true
		}
	}
	return Field{}, false
}

// Field is Lookup for names written in the program: it panics on any other.
func (l Layout) Field(name string) Field {
	f, ok := l.Lookup(name)
	if !ok {
		panic("mad: no field " + name)
	}
	return f
}
