// Package mad sends InfiniBand management datagrams (MADs) and matches their
// replies. A [Client] adds windows and retries to a [Transport], so that the
// packages above it read as straight-line code.
package mad

import (
	"fmt"
	"strconv"
	"strings"
)

// A GUID identifies a node, a port or a system. Its text is 0x and 16 digits.
type GUID uint64

func (g GUID) String() string { return fmt.Sprintf("0x%016x", uint64(g)) }

// MarshalText implements [encoding.TextMarshaler].
func (g GUID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText accepts 0x and up to 16 hexadecimal digits.
func (g *GUID) UnmarshalText(text []byte) error {
	digits, ok := strings.CutPrefix(strings.ToLower(string(text)), "0x")
	v, err := strconv.ParseUint(digits, 16, 64)
	if !ok || err != nil {
		return fmt.Errorf("%q is not a GUID: want 0x and up to 16 hexadecimal digits", text)
	}
	*g = GUID(v)
	return nil
}

// A LID is the address that the subnet manager gave to a port.
type LID uint16

// Permissive is the LID to which directed routes are addressed.
const Permissive LID = 0xffff

// Unicast reports whether l can address one port. Unassigned LIDs cannot.
func (l LID) Unicast() bool { return l >= 1 && l <= 0xbfff }

// A PortNum is the number of a port on its node. Port 0 manages a switch.
type PortNum uint8

// An SL is a service level, 0 to 15.
type SL uint8

// A Key is an M_Key or a vendor key. It prints as a placeholder, so that no log reveals it.
type Key uint64

// Format implements [fmt.Formatter].
func (Key) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte("<key>")) }

// MaxHops is the length of the longest directed route.
const MaxHops = 63

// A Path is a directed route: the port by which to leave each node in turn.
// The zero Path is the local node. Paths are comparable.
type Path struct{ exits string }

// Via returns p extended by one hop.
func (p Path) Via(port PortNum) Path { return Path{p.exits + string([]byte{byte(port)})} }

// Back returns p, which must have a hop, without its last.
func (p Path) Back() Path { return Path{p.exits[:len(p.exits)-1]} }

// Hops returns the length of p.
func (p Path) Hops() int { return len(p.exits) }

// Exit returns the port by which hop i leaves, counting from 0.
func (p Path) Exit(i int) PortNum { return PortNum(p.exits[i]) }

// String returns the customary form, in which "0,1,5" is two hops.
func (p Path) String() string {
	text := []byte("0")
	for i := range p.Hops() {
		text = fmt.Appendf(text, ",%d", p.Exit(i))
	}
	return string(text)
}
