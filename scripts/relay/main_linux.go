// Relay gives ibsim a latency, for scripts/compare. It serves one client at a
// time under another socket name, and holds each request for as long as its node
// would take. ibsim has no registers, so the built-in simulator answers for those.
// When a client leaves, it prints the number of its requests.
package main

import (
	"encoding/binary"
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
)

// The datagrams of ibsim 0.10.
const (
	controlSize    = 80
	atType         = 8
	atID           = 16 // of the client in a request, and of its slot in the reply
	typeConnect    = 1
	typeDisconnect = 2

	atPacket = 32
	dataSize = atPacket + mad.Size
)

const generalQKey = 0x80010000

var (
	listen   = flag.String("listen", "relay", "socket `NAME` for clients")
	ibsim    = flag.String("ibsim", "sim", "socket `NAME` of ibsim")
	service  = flag.Duration("service", 200*time.Microsecond, "a node's time for one packet")
	topology = flag.String("topology", "", "ibsim's fabric with its LIDs, as an ibnetdiscover `FILE`")
	hop      = flag.Duration("hop", 10*time.Microsecond, "time for each hop of a directed route")
)

func main() {
	flag.Parse()
	// The runtime's timers, and by default the kernel's, are too coarse for these delays.
	runtime.LockOSThread()
	check(unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0))
	fabric, err := sim.Load(*topology)
	check(err)
	r := relay{control: bind(*listen + ":ctl"), registers: fabric.Open(fabric.Local[0])}
	fmt.Println("ready")
	for {
		r.step()
	}
}

type relay struct {
	control   int
	client    *client // nil between two
	registers mad.Transport
}

type client struct {
	control                   unix.Sockaddr
	simControl, simData, data int
	requests                  int
	held                      []request          // the first due first
	free                      map[node]time.Time // when each has served all that it holds
}

type request struct {
	due      time.Time
	datagram []byte
}

// A node is known only by how it is addressed.
type node struct {
	lid  mad.LID
	path mad.Path
}

// step waits for a datagram or for a request to be due, and passes on what it can.
func (r *relay) step() {
	ready := []unix.PollFd{{Fd: int32(r.control), Events: unix.POLLIN}}
	var timeout *unix.Timespec
	if c := r.client; c != nil {
		ready = append(ready, unix.PollFd{Fd: int32(c.data), Events: unix.POLLIN}, unix.PollFd{Fd: int32(c.simData), Events: unix.POLLIN})
		if len(c.held) > 0 {
			timeout = new(unix.NsecToTimespec(max(time.Until(c.held[0].due), 0).Nanoseconds()))
		}
	}
	_, _ = unix.Ppoll(ready, timeout, nil) // After a signal, nothing is ready.
	if r.client != nil {
		r.client.pass(r.registers, ready[1].Revents != 0, ready[2].Revents != 0)
	}
	if ready[0].Revents != 0 {
		r.passControl()
	}
}

func (c *client) pass(registers mad.Transport, hasRequest, hasReply bool) {
	if hasRequest {
		if datagram := receive(c.data); datagram != nil {
			c.hold(datagram)
		}
	}
	if hasReply {
		_, _ = unix.Write(c.data, receive(c.simData)) // The client may have gone.
	}
	for len(c.held) > 0 && !c.held[0].due.After(time.Now()) {
		if datagram := c.held[0].datagram; mad.Packet(datagram[atPacket:]).Class() == mad.ClassMellanox {
			c.answer(registers, datagram)
		} else {
			_, err := unix.Write(c.simData, datagram)
			check(err)
		}
		c.held = c.held[1:]
	}
}

// answer replies to a request of the vendor class. The simulator has no latency, so it replies at once.
func (c *client) answer(registers mad.Transport, datagram []byte) {
	to := mad.Address{LID: mad.LID(binary.BigEndian.Uint16(datagram)), QP: 1, QKey: generalQKey}
	check(registers.Send(to, datagram[atPacket:], time.Millisecond))
	reply, err := registers.Receive()
	check(err)
	copy(datagram[atPacket:], reply)
	_, _ = unix.Write(c.data, datagram) // The client may have gone.
}

func (c *client) hold(datagram []byte) {
	to := node{lid: mad.LID(binary.BigEndian.Uint16(datagram))}
	if p := mad.Packet(datagram[atPacket:]); p.Class() == mad.ClassDirected {
		to.path = p.Path()
	}
	begins := time.Now().Add(time.Duration(to.path.Hops()) * *hop)
	if c.free[to].After(begins) {
		begins = c.free[to]
	}
	due := begins.Add(*service)
	c.free[to] = due
	c.requests++
	at, _ := slices.BinarySearchFunc(c.held, due, func(r request, t time.Time) int { return r.due.Compare(t) })
	c.held = slices.Insert(c.held, at, request{due, datagram})
}

// passControl relays one call and its reply, and opens or closes a client's sockets.
func (r *relay) passControl() {
	message := make([]byte, controlSize)
	_, err := unix.Read(r.control, message)
	check(err)
	kind, id := binary.NativeEndian.Uint32(message[atType:]), binary.NativeEndian.Uint32(message[atID:])
	if kind == typeConnect {
		r.dismiss() // The last one may have crashed.
		r.client = &client{
			control:    address(fmt.Sprint(*listen, ":ctl", id)),
			simControl: bind(fmt.Sprint(*ibsim, ":ctl", id)), simData: bind(fmt.Sprint(*ibsim, ":in", id)), free: map[node]time.Time{},
		}
		check(unix.Connect(r.client.simControl, address(*ibsim+":ctl")))
	}
	c := r.client
	if c == nil {
		return
	}
	_, err = unix.Write(c.simControl, message)
	check(err)
	_, err = unix.Read(c.simControl, message)
	check(err)
	switch kind {
	case typeConnect:
		slot := binary.NativeEndian.Uint32(message[atID:])
		c.data = bind(fmt.Sprint(*listen, ":out", slot))
		check(unix.Connect(c.data, address(fmt.Sprint(*listen, ":in", id))))
		check(unix.Connect(c.simData, address(fmt.Sprint(*ibsim, ":out", slot))))
	case typeDisconnect:
		r.dismiss()
	}
	_ = unix.Sendto(r.control, message, 0, c.control) // The client may have gone.
}

func (r *relay) dismiss() {
	if c := r.client; c != nil {
		fmt.Println(c.requests)
		for _, socket := range []int{c.simControl, c.simData, c.data} {
			check(unix.Close(socket))
		}
		r.client = nil
	}
}

// address returns an abstract socket's name, whose final NUL is part of it.
func address(name string) unix.Sockaddr { return &unix.SockaddrUnix{Name: "@" + name + "\x00"} }

func bind(name string) int {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	check(err)
	check(unix.Bind(socket, address(name)))
	return socket
}

// receive returns a whole datagram, or nil.
func receive(socket int) []byte {
	datagram := make([]byte, dataSize)
	if n, _ := unix.Read(socket, datagram); n != dataSize {
		return nil
	}
	return datagram
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
