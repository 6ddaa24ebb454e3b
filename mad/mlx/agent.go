package mlx

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/internal/wire/prm"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// ErrNonsense says that a reply cannot be what was asked for.
var ErrNonsense = errors.New("the register makes no sense")

// moduleTimeout is the first wait for a module's page, which the firmware may
// have to fetch over a slow bus. Asking again sooner would only queue up work.
const moduleTimeout = time.Second

// maxLocalPort bounds the search for a switch's ports. Quantum-3 has 148.
const maxLocalPort = 254

// A Port says which port of a node to read.
type Port struct {
	Number mad.PortNum // as InfiniBand numbers it
	Plane  uint8       // of an adapter's multi-plane port, from 1; else 0
	Width  smp.Width   // of its link, or 0 if it has none
}

// An Agent reads the registers of one node, one request at a time. It is not
// safe for concurrent use. A [mad.Status] in an error, but for busy, says that
// the node does not offer what was asked for.
type Agent struct {
	client   *mad.Client
	lid      mad.LID
	isSwitch bool

	// A switch's registers go by the chip's own port numbers, unless its
	// firmware has been seen to take InfiniBand's.
	takesIBNumbers bool
	localPorts     map[mad.PortNum]uint16
	searched       uint16 // local ports up to this one have been looked up
	searchFailure  error

	kept map[question]prm.Register // read while testing the numbering, and good once more

	// hungPort has a module that was silent then, and is not waited for twice.
	hungPort mad.PortNum
	hung     error
}

// A question is a page of one port, in the numbers that go on the wire.
type question struct {
	page     *prm.Page
	number   uint16
	plane    uint8
	ibNumber bool
}

// OpenAdapter returns the agent of the adapter's port at lid, which has described itself in info.
func OpenAdapter(c *mad.Client, lid mad.LID, info GeneralInfo) (*Agent, error) {
	if prm.Offered.Get(info[:]) == 0 {
		return nil, fmt.Errorf("registers at LID %d: %w", lid, mad.StatusUnsupported)
	}
	return &Agent{client: c, lid: lid}, nil
}

// OpenSwitch returns the agent of the switch at lid. It tests how the firmware
// numbers its ports on a few of cabled, which should hold modules.
func OpenSwitch(ctx context.Context, c *mad.Client, lid mad.LID, info GeneralInfo, cabled []mad.PortNum) (*Agent, error) {
	a, err := OpenAdapter(c, lid, info)
	if err != nil {
		return nil, err
	}
	a.isSwitch = true
	a.localPorts = map[mad.PortNum]uint16{}
	a.kept = map[question]prm.Register{}
	if len(cabled) == 0 {
		return a, nil
	}

	// A quick page comes first, so that a silent node does not get a module's long timeout.
	err = a.keep(ctx, question{page: prm.BitErrors, number: uint16(cabled[0]), ibNumber: true})
	if refused(err) {
		return a, nil
	}
	if err != nil && !errors.Is(err, ErrNonsense) {
		return nil, err
	}
	a.testNumbering(ctx, slices.Compact([]mad.PortNum{cabled[0], cabled[len(cabled)/2], cabled[len(cabled)-1]}))
	return a, nil
}

// testNumbering gives up at a failure, since the chip's own numbers are still safe.
func (a *Agent) testNumbering(ctx context.Context, numbers []mad.PortNum) {
	for _, number := range numbers {
		told, err := a.tellsNumbersApart(ctx, number)
		if errors.Is(err, mad.ErrTimeout) {
			a.hungPort, a.hung = number, err
		}
		if told || err != nil {
			a.takesIBNumbers = told
			return
		}
	}
}

// tellsNumbersApart asks for a module by one number in both senses. Firmware
// that ignores the sense names the same module twice, and would put each fault
// on another cable.
func (a *Agent) tellsNumbersApart(ctx context.Context, number mad.PortNum) (bool, error) {
	q := question{page: prm.Module, number: uint16(number), ibNumber: true}
	if err := a.keep(ctx, q); err != nil {
		return false, err
	}
	other, err := a.ask(ctx, question{page: prm.Module, number: q.number})
	if errors.Is(err, mad.StatusBadValue) {
		return true, nil // The chip has no such port, yet it answered above.
	}
	if err != nil {
		return false, err
	}
	return !bytes.Equal(a.kept[q].Bytes("vendor_sn"), other.Bytes("vendor_sn")), nil
}

func (a *Agent) keep(ctx context.Context, q question) error {
	r, err := a.ask(ctx, q)
	if err == nil {
		a.kept[q] = r
	}
	return err
}

// read returns a page of p.
func (a *Agent) read(ctx context.Context, page *prm.Page, p Port) (prm.Register, error) {
	q := question{page: page, number: uint16(p.Number), plane: p.Plane}
	if !a.isSwitch {
		if p.Plane != 0 {
			q.number = 1 // The planes are one port to the chip.
		}
		return a.ask(ctx, q)
	}
	if a.takesIBNumbers && page.Has("pnat") {
		q.ibNumber = true
		if r, ok := a.kept[q]; ok {
			delete(a.kept, q)
			return r, nil
		}
		return a.ask(ctx, q)
	}
	local, err := a.localPort(ctx, p.Number)
	if err != nil {
		return prm.Register{}, err
	}
	return a.ask(ctx, question{page: page, number: local})
}

// localPort returns the chip's number for a port of a switch. The register only
// leads the other way, so it is read for one local port after another.
func (a *Agent) localPort(ctx context.Context, number mad.PortNum) (uint16, error) {
	for a.localPorts[number] == 0 {
		if a.searchFailure != nil {
			return 0, a.searchFailure
		}
		if a.searched == maxLocalPort {
			return 0, fmt.Errorf("no local port at LID %d is port %d: %w", a.lid, number, mad.StatusBadValue)
		}
		a.searched++
		r, err := a.ask(ctx, question{page: prm.Numbering, number: a.searched})
		switch {
		case err == nil && r.Get("ib_port") <= 0xff:
			found := mad.PortNum(r.Get("ib_port"))
			a.localPorts[found] = cmp.Or(a.localPorts[found], a.searched)
		case errors.Is(err, prm.StatusNoRegister), errors.Is(err, mad.StatusUnsupported), !refused(err):
			a.searchFailure = err // Other refusals are about local ports that are not in use.
		}
	}
	return a.localPorts[number], nil
}

// ask reads a page of a port.
func (a *Agent) ask(ctx context.Context, q question) (prm.Register, error) {
	index := q.page.Request()
	index.SetPort(q.number)
	if q.ibNumber {
		index.Set("pnat", 1)
	}
	if q.plane != 0 {
		index.Set("plane_ind", uint64(q.plane))
	}
	return a.get(ctx, index)
}

// get sends the only register request that there is. It is a Get in which every field is
// zero but those that choose the port or fan, the page and a unit, so it can neither clear nor write.
func (a *Agent) get(ctx context.Context, index prm.Register) (prm.Register, error) {
	page := index.Page
	request := mad.Request{To: mad.Route{LID: a.lid}, Class: mad.ClassMellanox, Method: mad.Get, Attr: prm.Attr, Modifier: page.ID, Data: index.Data}
	if page == prm.Module {
		index.Set("module_info_ext", 1) // microwatts
		request.Timeout = moduleTimeout
	}
	reply, err := a.client.Do(ctx, request)
	if err != nil {
		return prm.Register{}, fmt.Errorf("%s: %w", page.Name, err)
	}
	r := page.In(reply.Data())
	// Nothing is known to oblige firmware to repeat the choice, but it must not name another.
	if page.Selector != "" && r.Get(page.Selector) != 0 && r.Get(page.Selector) != page.Number {
		return prm.Register{}, fmt.Errorf("%s at LID %d: %w", page.Name, a.lid, ErrNonsense)
	}
	return r, nil
}

// refused reports whether err is a node's answer that it lacks something.
func refused(err error) bool {
	var status mad.Status
	return errors.As(err, &status) && status&mad.StatusBusy == 0
}
