package sim

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

const headerSize = 24

var (
	header = mad.ClassDirected.Header()

	fBaseVersion  = header.Field("MadBaseVersion")
	fClassVersion = header.Field("MadClassVersion")
	fIsResponse   = header.Field("MadIsResponse")
	fMethod       = header.Field("MadMethod")
	fDirection    = header.Field("DrSmpDirection")
	fStatus       = header.Field("DrSmpStatus")
	fHopPointer   = header.Field("DrSmpHopPtr")
	fHopCount     = header.Field("DrSmpHopCnt")
	fTID          = header.Field("MadTRID")
	fMKey         = header.Field("MadMkey")
	fDrSLID       = header.Field("DrSmpSLID")
	fDrDLID       = header.Field("DrSmpDLID")
)

type message struct {
	packet mad.Packet
	err    error
}

// A transport plays the kernel on one local port.
type transport struct {
	fabric   *Fabric
	local    *discover.Port
	planes   []mad.PortNum
	incoming chan message
	closed   chan struct{}
	closing  sync.Once
	inFlight map[uint32]bool // guarded by fabric.mu
}

// Open returns a transport on one of the fabric's ports.
func (f *Fabric) Open(local *discover.Port) mad.Transport {
	t := &transport{fabric: f, local: local, incoming: make(chan message, 1024), closed: make(chan struct{}), inFlight: map[uint32]bool{}}
	t.planes = lists.Map(local.Planes(), func(plane *discover.Port) mad.PortNum { return plane.Number })
	return t
}

// Planes implements [mad.Transport].
func (t *transport) Planes() []mad.PortNum { return t.planes }

// check refuses what the kernel's write refuses.
func (t *transport) check(p mad.Packet) bool {
	if len(p) != mad.Size || t.inFlight[uint32(fTID.Get(p))] {
		return false
	}
	if p.Class() != mad.ClassDirected {
		return true
	}
	hops := fHopCount.Get(p)
	firstHop := hops == 0 || t.local.Node.Type == smp.Switch || p.Path().Exit(0) == t.local.Number || slices.Contains(t.planes, p.Path().Exit(0))
	return hops <= mad.MaxHops && firstHop && fHopPointer.Get(p) == 0 && fDirection.Get(p) == 0 &&
		mad.LID(fDrSLID.Get(p)) == mad.Permissive && mad.LID(fDrDLID.Get(p)) == mad.Permissive
}

func (t *transport) Send(to mad.Address, request mad.Packet, timeout time.Duration) error {
	f := t.fabric
	f.mu.Lock()
	defer f.mu.Unlock()
	if !t.check(request) {
		return fmt.Errorf("the simulated kernel refused a request: %w", syscall.EINVAL)
	}
	tid := uint32(fTID.Get(request))
	stamp := func(p mad.Packet) mad.Packet {
		fTID.Set(p, 0x5157<<32|uint64(tid)) // the upper half is the kernel's
		return p
	}
	reply, delay := t.exchange(to, request)
	if reply != nil {
		stamp(reply)
	}
	m := message{packet: reply}
	switch {
	case timeout <= 0:
		return nil
	case reply == nil || delay > timeout:
		m, delay = message{stamp(slices.Clone(request[:headerSize])), mad.ErrTimeout}, timeout
	case f.chance(f.Faults.Truncate):
		m.packet = reply[:f.rand().IntN(len(reply))]
	case f.chance(f.Faults.Garble):
		for i := headerSize; i < len(reply); i++ {
			reply[i] = byte(f.rand().Uint32())
		}
	}
	if m.err == nil && f.chance(f.Faults.Duplicate) {
		twin := message{packet: slices.Clone(m.packet)}
		time.AfterFunc(delay+time.Millisecond, func() { t.deliver(twin) })
	}
	if delay == 0 {
		t.deliver(m)
		return nil
	}
	t.inFlight[tid] = true
	time.AfterFunc(delay, func() {
		f.mu.Lock()
		delete(t.inFlight, tid)
		f.mu.Unlock()
		t.deliver(m)
	})
	return nil
}

// exchange returns the reply, or nil for silence, and how long it takes.
func (t *transport) exchange(to mad.Address, request mad.Packet) (mad.Packet, time.Duration) {
	f := t.fabric
	arrival := f.route(t.local, to, request)
	if f.chance(f.Faults.Drop / 2) {
		arrival = nil
	}
	if f.Observe != nil {
		var n *discover.Node
		if arrival != nil {
			n = arrival.Node
		}
		f.Observe(n, to, request)
	}
	if arrival == nil {
		return nil, 0
	}
	reply := f.serve(arrival, to, request)
	if reply == nil || f.chance(f.Faults.Drop/2) {
		return nil, 0
	}
	var delay time.Duration
	if node := f.nodes[arrival.Node]; f.Faults.Latency > 0 {
		delay = max(time.Until(node.free), 0) + f.Faults.Latency
		node.free = time.Now().Add(delay)
	}
	if f.Faults.Jitter > 0 {
		delay += time.Duration(f.rand().Int64N(int64(f.Faults.Jitter)))
	}
	return reply, delay
}

func (t *transport) deliver(m message) {
	select {
	case t.incoming <- m:
	default: // a full receive queue loses packets
	}
}

func (t *transport) Receive() (mad.Packet, error) {
	select {
	case m := <-t.incoming:
		return m.packet, m.err
	case <-t.closed:
		return nil, os.ErrClosed
	}
}

func (t *transport) Close() error {
	t.closing.Do(func() { close(t.closed) })
	return nil
}

// serve returns the answer of the node that a request arrives at, or nil.
func (f *Fabric) serve(arrival *discover.Port, to mad.Address, request mad.Packet) mad.Packet {
	node, class := f.nodes[arrival.Node], request.Class()
	switch {
	case class.IsSMP() && (node.DeadSMA || to.QP != 0 || node.MKey != 0 && mad.Key(fMKey.Get(request)) != node.MKey):
		return nil
	case !class.IsSMP() && (node.DeadPMA || to.QP == 0 || to.PKeyIndex != 0):
		return nil
	}
	reply := slices.Clone(request)
	clear(reply.Data())
	status, answered := mad.StatusUnsupported, true
	switch {
	case fBaseVersion.Get(request) != 1 || uint8(fClassVersion.Get(request)) != class.Version():
		status = mad.StatusBadVersion
	case f.chance(f.Faults.Busy):
		status = mad.StatusBusy
	case class.IsSMP():
		status, answered = f.serveSMP(arrival, request, reply.Data())
	case class == mad.ClassPerformance:
		status, answered = f.servePMA(selectedPlane(arrival, request), to, request, reply.Data())
	case class == mad.ClassMellanox:
		status, answered = f.serveMellanox(arrival, request, reply.Data())
	}
	if !answered {
		return nil
	}
	fIsResponse.Set(reply, 1)
	if request.Method() == mad.Set {
		fMethod.Set(reply, uint64(mad.Get))
	}
	fStatus.Set(reply, uint64(status))
	if class == mad.ClassDirected {
		fDirection.Set(reply, 1)
	}
	return reply
}
