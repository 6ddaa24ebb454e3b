// Package pma reads and clears port counters through a node's performance
// management agent.
package pma

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibsweep/ibsweep/mad"
)

// AllPorts is the port number that asks a switch with [CapAllPortSelect] for the
// sums over its ports. They have the width of one port's counters.
const AllPorts mad.PortNum = 255

// ErrNonsense says that a node's replies could not be believed.
var ErrNonsense = errors.New("the replies make no sense")

// An Agent is the performance agent of a switch, at port 0's LID, or of one
// port of another node, at that port's own LID.
type Agent struct {
	Client       *mad.Client
	LID          mad.LID
	Capabilities Capabilities
}

// Open asks the agent at lid what it can do.
func Open(ctx context.Context, c *mad.Client, lid mad.LID) (Agent, error) {
	a := Agent{Client: c, LID: lid}
	data, err := a.get(ctx, mad.AttrClassPortInfo, nil, [2]byte{1, 1})
	if err != nil {
		return a, err
	}
	mask, mask2 := mad.ClassPortInfo(data).Capabilities()
	a.Capabilities = Capabilities(mask) | Capabilities(mask2)<<16
	return a, nil
}

// get reads an attribute whose first two bytes should be want, or zero: not
// every agent echoes PortSelect or gives its versions. Anything else is taken
// for a mangled reply unless the agent says it again.
func (a Agent) get(ctx context.Context, attr mad.AttrID, request []byte, want [2]byte) ([]byte, error) {
	previous := want
	for range 5 {
		reply, err := a.Client.Do(ctx, mad.Request{
			To: mad.Route{LID: a.LID}, Class: mad.ClassPerformance, Method: mad.Get, Attr: attr, Data: request,
		})
		if err != nil {
			return nil, err
		}
		got := [2]byte(reply.Data())
		if got == want || got == previous || got == [2]byte{} {
			return reply.Data(), nil
		}
		previous = got
	}
	return nil, fmt.Errorf("LID %d: %w", a.LID, ErrNonsense)
}

// Get returns one port's attribute as it came.
func (a Agent) Get(ctx context.Context, attr Attribute, port mad.PortNum) ([]byte, error) {
	var request [2]byte
	fPortSelect.Set(request[:], uint64(port))
	return a.get(ctx, attr.ID(), request[:], request)
}

// Read returns the counters in one port's attribute.
func (a Agent) Read(ctx context.Context, attr Attribute, port mad.PortNum) (Values, error) {
	data, err := a.Get(ctx, attr, port)
	if err != nil {
		return Values{}, err
	}
	// Linux's mlx5 agent, known by echoing no port, answers any attribute that
	// it lacks with PortCounters.
	if attr > PortCountersExtended && port != 0 && fPortSelect.Get(data) == 0 {
		return Values{}, fmt.Errorf("%v at LID %d: %w", attr, a.LID, mad.StatusUnsupported)
	}
	return attr.Decode(data, a.Capabilities), nil
}

// Clear zeroes counters in one port's PortCounters or PortCountersExtended,
// leaving out those that the agent lacks. It sends at most one Set: after
// [mad.ErrTimeout], only reading tells whether that was applied.
//
// The order of the select bits of the twelve 64-bit error counters is not
// documented in public, so clear all of them or none.
func (a Agent) Clear(ctx context.Context, attr Attribute, port mad.PortNum, counters Set) error {
	if attr != PortCounters && attr != PortCountersExtended {
		return fmt.Errorf("%v is not cleared here", attr)
	}
	var mask uint64
	for c := range (counters & a.Capabilities.Counters(attr)).Each() {
		if attr == PortCounters {
			mask |= 1 << counterTable[c].narrow
		} else {
			mask |= 1 << counterTable[c].wide
		}
	}
	if mask == 0 {
		return nil
	}
	data := make([]byte, 64)
	fPortSelect.Set(data, uint64(port))
	attr.Layout().Field("CounterSelect").Set(data, mask)
	attr.Layout().Field("CounterSelect2").Set(data, mask>>16)
	_, err := a.Client.Do(ctx, mad.Request{
		To: mad.Route{LID: a.LID}, Class: mad.ClassPerformance, Method: mad.Set, Attr: attr.ID(), Data: data,
	})
	return err
}
