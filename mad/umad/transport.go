package umad

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/ibsweep/ibsweep/mad"
)

// maxTable bounds a reassembled reply. All the path records of the largest
// possible subnet take 3 MB.
const maxTable = 64 << 20

type agent struct {
	file *os.File
	id   uint32
}

type message struct {
	packet mad.Packet
	err    error
}

// transport reads one device file. On an XDR adapter it reads several: the
// port's own, which takes no SMP, and one of the SMI device for each plane.
type transport struct {
	port     Port
	agents   map[mad.Class]agent
	planes   map[mad.PortNum]agent // for directed routes
	smiErr   error                 // why there is no agent for SMPs
	files    []*os.File
	incoming chan message // nil for a single file, which needs no reader of its own
	closed   chan struct{}
	closing  sync.Once
	readers  sync.WaitGroup
}

// Open returns a transport on the best InfiniBand port of this machine.
func Open() (mad.Transport, error) {
	port, err := Host{}.Choose("", 0)
	if err != nil {
		return nil, err
	}
	return Host{}.Open(port)
}

// Open returns a transport on p. On a port without access to subnet management
// it succeeds, and the first SMP fails with [ErrNoSMI].
func (h Host) Open(p Port) (mad.Transport, error) {
	t := &transport{port: p, agents: map[mad.Class]agent{}, planes: map[mad.PortNum]agent{}, closed: make(chan struct{})}
	if err := t.attachAll(h); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	if len(t.files) > 1 {
		t.incoming = make(chan message)
		for _, f := range t.files {
			t.readers.Go(func() { t.read(f) })
		}
	}
	return t, nil
}

func (t *transport) attachAll(h Host) error {
	if err := t.attach(h, h.gsiPort(t.port), mad.ClassPerformance, mad.ClassMellanox, mad.ClassSA); err != nil {
		return err
	}
	smi, err := h.smiPort(t.port)
	if err == nil {
		err = t.attach(h, smi, mad.ClassDirected, mad.ClassSMP)
	}
	if errors.Is(err, ErrNoSMI) {
		t.smiErr = err
		return nil
	}
	if err != nil {
		return err
	}
	for _, plane := range h.Planes(t.port) {
		if plane.Number == smi.Number {
			t.planes[plane.Number] = t.agents[mad.ClassDirected]
			continue
		}
		// A container may have been given only one plane's file. The walk
		// then reaches the others through the switch.
		if a, err := t.register(h, plane, mad.ClassDirected); err == nil {
			t.planes[plane.Number] = a
		}
	}
	return nil
}

// attach has each class sent by p's device.
func (t *transport) attach(h Host, p Port, classes ...mad.Class) error {
	for _, class := range classes {
		a, err := t.register(h, p, class)
		if err != nil {
			return err
		}
		t.agents[class] = a
	}
	return nil
}

// register returns a new agent for a class on p's device.
func (t *transport) register(h Host, p Port, class mad.Class) (agent, error) {
	f, err := t.open(h, p)
	if err != nil {
		return agent{}, err
	}
	r := newRegistration(class)
	switch err := register(f, r); {
	case errors.Is(err, syscall.EPROTONOSUPPORT) && class.IsSMP():
		return agent{}, noSMI(p)
	case errors.Is(err, syscall.EPIPE):
		return agent{}, t.removed(err)
	case err != nil:
		return agent{}, fmt.Errorf("register class 0x%02x on %v: %w", class, p, err)
	}
	return agent{f, r.id}, nil
}

// open returns p's device file, which it opens only once.
func (t *transport) open(h Host, p Port) (*os.File, error) {
	path, err := h.device(p)
	if err != nil {
		return nil, err
	}
	for _, f := range t.files {
		if f.Name() == path {
			return f, nil
		}
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("cannot open %s for %v: %w; run as root or give this user access to the file", path, p, fs.ErrPermission)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%v has no device file %s; in a container, pass /dev/infiniband through", p, path)
	case err != nil:
		return nil, err
	}
	if err := enablePKey(f); err != nil {
		return nil, errors.Join(fmt.Errorf("%s is not a usable umad device: %w", path, err), f.Close())
	}
	t.files = append(t.files, f)
	return f, nil
}

// Planes implements [mad.Transport].
func (t *transport) Planes() []mad.PortNum { return slices.Sorted(maps.Keys(t.planes)) }

// agentFor returns the agent that is to send p. The kernel lets a directed
// route leave only by the port whose file it was written to.
func (t *transport) agentFor(p mad.Packet) (agent, bool) {
	const attrPortInfo = 0x15
	if len(t.planes) > 0 && p.Class() == mad.ClassDirected {
		var plane mad.PortNum
		switch path := p.Path(); {
		case path.Hops() > 0:
			plane = path.Exit(0)
		case p.Attr() == attrPortInfo:
			plane = mad.PortNum(p.Modifier())
		}
		if a, ok := t.planes[plane]; ok {
			return a, true
		}
	}
	a, ok := t.agents[p.Class()]
	return a, ok
}

func (t *transport) removed(cause error) error {
	return fmt.Errorf("%v: %w (%w); look in dmesg for why it was removed or reset, then run again", t.port, ErrRemoved, cause)
}

func (t *transport) Send(to mad.Address, p mad.Packet, timeout time.Duration) error {
	a, ok := t.agentFor(p)
	switch {
	case !ok && p.Class().IsSMP():
		return t.smiErr
	case !ok:
		return fmt.Errorf("%v has no agent for class 0x%02x", t.port, p.Class())
	}
	_, err := a.file.Write(frame(a.id, to, p, timeout))
	switch {
	case err == nil, errors.Is(err, os.ErrClosed):
		return err
	case errors.Is(err, syscall.EINVAL) && p.Class() == mad.ClassDirected && p.Path().Hops() == 0:
		return noSMI(t.port) // how a virtual function refuses
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.ENODEV):
		return t.removed(err)
	}
	return fmt.Errorf("%v: the kernel refused a request: %w", t.port, err)
}

func (t *transport) read(f *os.File) {
	for {
		m := t.readOne(f)
		select {
		case t.incoming <- m:
		case <-t.closed:
			return
		}
		if m.err != nil && !errors.Is(m.err, mad.ErrTimeout) {
			return
		}
	}
}

func (t *transport) readOne(f *os.File) message {
	buf := make([]byte, headerSize+mad.Size)
	n, err := f.Read(buf)
	// A table stays first in the queue until it is read with enough room.
	for errors.Is(err, syscall.ENOSPC) {
		need := int(binary.NativeEndian.Uint32(buf[atLength:]))
		if need <= len(buf) || need > maxTable {
			return message{err: fmt.Errorf("%v: cannot take a reply of %d bytes", t.port, need)}
		}
		buf = make([]byte, need)
		n, err = f.Read(buf)
	}
	switch {
	case errors.Is(err, os.ErrClosed):
		return message{err: err}
	case err != nil: // EIO, or an error of the runtime's poller that is no errno
		return message{err: t.removed(err)}
	case n < headerSize:
		return message{}
	case binary.NativeEndian.Uint32(buf[atStatus:]) != 0:
		return message{buf[headerSize:n], mad.ErrTimeout}
	}
	return message{packet: buf[headerSize:n]}
}

func (t *transport) Receive() (mad.Packet, error) {
	if t.incoming == nil {
		m := t.readOne(t.files[0])
		return m.packet, m.err
	}
	select {
	case m := <-t.incoming:
		return m.packet, m.err
	case <-t.closed:
		return nil, os.ErrClosed
	}
}

func (t *transport) Close() (err error) {
	t.closing.Do(func() {
		close(t.closed)
		for _, f := range t.files {
			err = errors.Join(err, f.Close())
		}
		t.readers.Wait()
	})
	return err
}
