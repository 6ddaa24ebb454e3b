// Package ibsim is a transport that speaks the socket protocol of the ibsim
// fabric simulator, version 0.10, without its preload library.
package ibsim

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/ibsweep/ibsweep/mad"
)

// A control datagram is in host order.
type control struct {
	Magic, Slot, Type, Length uint32
	Data                      [64]byte
}

const (
	controlMagic   = 0xdeadbeef
	typeConnect    = 1
	typeDisconnect = 2
	connectLength  = 44
	atNodeName     = 12
	maxNodeName    = 31
	controlTimeout = 3 * time.Second
)

// A data datagram is big-endian.
const (
	atDLID       = 0
	atSLID       = 4
	atDestQP     = 8
	atSourceQP   = 12
	atStatus     = 16
	atLength     = 24
	atPacket     = 32
	datagramSize = atPacket + mad.Size
)

type transport struct {
	base    string
	control *net.UnixConn
	data    *socket
	slot    uint32
	closing sync.Once
}

// Dial attaches to the ibsim whose sockets are named after base ("sim" if
// empty), at the given node (its first if empty).
func Dial(base, node string) (mad.Transport, error) {
	if len(node) > maxNodeName {
		return nil, fmt.Errorf("ibsim takes node names of at most %d bytes, not %q", maxNodeName, node)
	}
	t := &transport{base: cmp.Or(base, "sim")}
	if err := t.connect(node); err != nil {
		t.closeSockets()
		return nil, err
	}
	return t, nil
}

// address returns an abstract socket's name, whose final NUL is part of it.
func (t *transport) address(format string, n uint32) *net.UnixAddr {
	return &net.UnixAddr{Net: "unixgram", Name: "@" + t.base + fmt.Sprintf(format, n) + "\x00"}
}

func (t *transport) connect(node string) (err error) {
	// Upstream uses its pid. A number above all pids lets one process attach twice.
	id := 1<<23 + rand.Uint32N(1<<30)
	server := &net.UnixAddr{Net: "unixgram", Name: "@" + t.base + ":ctl\x00"}
	if t.control, err = net.DialUnix("unixgram", t.address(":ctl%d", id), server); err != nil {
		return fmt.Errorf("no ibsim listens at socket name %q; start one, or set IBSIM_SOCKNAME", t.base)
	}
	// ibsim exits if this socket is missing when it is asked to connect.
	if t.data, err = listen(t.address(":in%d", id).Name); err != nil {
		return err
	}
	reply, err := t.call(connectRequest(id, node))
	if err != nil {
		return fmt.Errorf("ibsim at %q does not answer: %w", t.base, err)
	}
	if reply.Type != typeConnect {
		return fmt.Errorf("ibsim refused to attach to node %q: check SIM_HOST, and that fewer than 10 clients are attached", node)
	}
	t.slot = binary.NativeEndian.Uint32(reply.Data[:])
	return t.data.connect(t.address(":out%d", t.slot).Name)
}

func connectRequest(id uint32, node string) control {
	c := control{Magic: controlMagic, Type: typeConnect, Length: connectLength}
	binary.NativeEndian.PutUint32(c.Data[:], id)
	copy(c.Data[atNodeName:], node)
	return c
}

func (t *transport) call(request control) (reply control, err error) {
	if err := t.control.SetDeadline(time.Now().Add(controlTimeout)); err != nil {
		return reply, err
	}
	if err := binary.Write(t.control, binary.NativeEndian, request); err != nil {
		return reply, err
	}
	err = binary.Read(t.control, binary.NativeEndian, &reply)
	return reply, err
}

func fillFrame(b []byte, to mad.Address, p mad.Packet) {
	clear(b)
	binary.BigEndian.PutUint16(b[atDLID:], uint16(to.LID))
	if to.LID == mad.Permissive {
		binary.BigEndian.PutUint16(b[atSLID:], uint16(mad.Permissive))
	}
	binary.BigEndian.PutUint32(b[atDestQP:], to.QP)
	binary.BigEndian.PutUint32(b[atSourceQP:], min(to.QP, 1))
	binary.BigEndian.PutUint64(b[atLength:], mad.Size)
	copy(b[atPacket:], p)
}

func (t *transport) gone(err error) error {
	return fmt.Errorf("ibsim at %q has gone away: %w", t.base, err)
}

func (t *transport) Send(to mad.Address, p mad.Packet, timeout time.Duration) error {
	if err := t.data.write(to, p, timeout); err != nil {
		return t.gone(err)
	}
	return nil
}

func (t *transport) Receive() (mad.Packet, error) {
	b, err := t.data.read()
	if err != nil {
		return nil, t.gone(err)
	}
	return unframe(b)
}

func unframe(b []byte) (mad.Packet, error) {
	if len(b) < datagramSize {
		return nil, nil
	}
	p := mad.Packet(b[atPacket:])
	if binary.BigEndian.Uint32(b[atStatus:]) != 0 {
		return p, mad.ErrTimeout
	}
	// Only the length tells how many records a table holds.
	if length := binary.BigEndian.Uint64(b[atLength:]); p.Class() == mad.ClassSA && length < mad.Size {
		p = p[:length]
	}
	return p, nil
}

// Close gives the slot back: ibsim has ten, and never reclaims one itself.
func (t *transport) Close() (err error) {
	t.closing.Do(func() {
		_, err = t.call(control{Magic: controlMagic, Slot: t.slot, Type: typeDisconnect})
		t.closeSockets()
	})
	return err
}

func (t *transport) closeSockets() {
	if t.control != nil {
		_ = t.control.Close() // nothing is buffered
	}
	if t.data != nil {
		t.data.close()
	}
}

// Planes implements [mad.Transport]. ibsim has none.
func (t *transport) Planes() []mad.PortNum { return nil }
