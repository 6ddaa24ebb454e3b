package health_test

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/sweep"
)

// A flowModel moves packets through a two-level tree, one for each link and step. A link sends only while the
// buffer at its far end has room, so a queue backs up towards the senders. It shares no code with the check.
type flowModel struct {
	random *rand.Rand
	links  map[*discover.Port]*modelLink // by the port that sends
	order  []*modelLink
	flows  []*modelFlow
}

const modelBuffer = 8

type modelLink struct {
	port   *discover.Port
	buffer []*modelPacket // at its far end
	offers []*modelLink   // the links whose first packet wants this one, in this step
	unsent []*modelPacket // of the host that it leaves

	drain, room  float64 // packets a step that the host at its far end takes, and may take now
	sent, waited int
}

type modelPacket struct{ way []*modelLink }

type modelFlow struct {
	way  []*modelLink
	rate float64
}

func newFlowModel(f *discover.Fabric, random *rand.Rand) *flowModel {
	m := &flowModel{random: random, links: map[*discover.Port]*modelLink{}}
	for p := range f.Ports() {
		if p.Peer != nil {
			m.links[p] = &modelLink{port: p, drain: 1}
			m.order = append(m.order, m.links[p])
		}
	}
	return m
}

// portsTo returns the ports of a switch that lead to nodes for which is is true.
func portsTo(n *discover.Node, is func(*discover.Node) bool) []*discover.Port {
	return lists.Filter(n.Ports, func(p *discover.Port) bool { return p.Peer != nil && is(p.Peer.Node) })
}

func uplinksOf(leaf *discover.Node) []*discover.Port {
	return portsTo(leaf, func(n *discover.Node) bool { return !n.IsHost() })
}

func pick[T any](r *rand.Rand, items []T) T { return items[r.IntN(len(items))] }

// send adds a flow between two hosts' ports. It leaves the first leaf by uplink or, if that is nil, by any.
func (m *flowModel) send(from, to, uplink *discover.Port, rate float64) {
	way := []*discover.Port{from}
	if leaf := to.Peer.Node; leaf != from.Peer.Node {
		if uplink == nil {
			uplink = pick(m.random, uplinksOf(from.Peer.Node))
		}
		way = append(way, uplink, pick(m.random, portsTo(uplink.Peer.Node, func(n *discover.Node) bool { return n == leaf })))
	}
	m.flows = append(m.flows, &modelFlow{lists.Map(append(way, to.Peer), func(p *discover.Port) *modelLink { return m.links[p] }), rate})
}

func (m *flowModel) step() {
	for _, f := range m.flows {
		if first := f.way[0]; m.random.Float64() < f.rate && len(first.unsent) < modelBuffer {
			first.unsent = append(first.unsent, &modelPacket{f.way[1:]})
		}
	}
	for _, l := range m.order {
		if l.room = min(l.room+l.drain, 2); len(l.buffer) == 0 {
			continue
		}
		if way := l.buffer[0].way; len(way) > 0 {
			way[0].offers = append(way[0].offers, l)
		} else if l.room >= 1 {
			l.room, l.buffer = l.room-1, l.buffer[1:]
		}
	}
	for _, l := range m.order {
		switch {
		case len(l.offers)+len(l.unsent) == 0:
		case len(l.buffer) == modelBuffer:
			l.waited++
		case len(l.unsent) > 0:
			l.sent, l.buffer, l.unsent = l.sent+1, append(l.buffer, l.unsent[0]), l.unsent[1:]
		default:
			from := pick(m.random, l.offers)
			l.sent, l.buffer, from.buffer = l.sent+1, append(l.buffer, &modelPacket{from.buffer[0].way[1:]}), from.buffer[1:]
		}
		l.offers = l.offers[:0]
	}
}

// run gives s the meters of one second of the model's traffic, as Quantum switches and adapters would count it.
func (m *flowModel) run(s *sweep.Snapshot) {
	const steps = 2000
	for range steps {
		m.step()
	}
	s.Prior.Meters, s.Meters = sweep.Meters{}, sweep.Meters{}
	for _, l := range m.order {
		bytesPerStep := l.port.LinkRate().BytesPerSecond() / steps
		s.Prior.Meters[l.port.ID()] = sweep.Meter{Time: s.Time.Add(-time.Second), Waited: new(uint64(0))}
		s.Meters[l.port.ID()] = sweep.Meter{
			Time: s.Time, Sent: uint64(float64(l.sent) * bytesPerStep / 4), Waited: new(uint64(float64(l.waited) * bytesPerStep / 8)),
		}
	}
}

// shuffledHosts returns the hosts' ports in a random order.
func (m *flowModel) shuffledHosts() []*discover.Port {
	hosts := slices.DeleteFunc(lists.Map(m.order, func(l *modelLink) *discover.Port { return l.port }), func(p *discover.Port) bool { return !p.Node.IsHost() })
	m.random.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	return hosts
}
