package sweep

import (
	"math"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// A Meter is what a port has sent and how long it has waited to, from its 64-bit counters.
// A port that is stalled fills the 32-bit PortXmitWait within a second.
type Meter struct {
	Time   time.Time `json:"time"` // of this port's own reply, since a sweep takes a while
	Sent   uint64    `json:"sent"` // PortXmitData
	Waited *uint64   `json:"waited,omitempty"`
}

// Meters holds the meters that one run has read.
type Meters map[discover.PortID]Meter

// MinFlowInterval is the least time between two meters. Over less, the delay of a reply would distort the rates.
const MinFlowInterval = 500 * time.Millisecond

// meterOf returns the meter in a reply to PortCountersExtended. narrow is what PortCounters held before, if it was read.
func meterOf(narrow, wide pma.Values, at time.Time) (Meter, bool) {
	usable := wide.Only(^wide.Stuck())
	sent, ok := usable.Get(pma.PortXmitData)
	m := Meter{Time: at, Sent: sent}
	least, _ := narrow.Get(pma.PortXmitWait)
	// An agent may claim the 64-bit counter, and leave it at zero or copy the 32-bit one.
	if waited, known := usable.Get(pma.PortXmitWait); known && waited >= least && waited != math.MaxUint32 {
		m.Waited = &waited
	}
	return m, ok
}

// A Flow is how a port spent the time between two meters, in shares from 0 to 1.
type Flow struct {
	Busy float64 // sending

	// Stalled is the time in which it had data and could not send. Unless Exact, the unit is
	// unknown or the figures cannot be right. It may then rank ports, but must not be shown.
	Stalled float64
	Exact   bool

	// Waited is the rise of PortXmitWait in a second, or nil if that is not known.
	Waited *float64
}

// implausible is a sum of shares that timing cannot explain.
const implausible = 1.25

// Flow returns what p did since the last run that read its meter.
func (s *Snapshot) Flow(p *discover.Port) (Flow, bool) {
	then, hadOne := s.Prior.Meters[p.ID()]
	now, hasOne := s.Meters[p.ID()]
	interval := now.Time.Sub(then.Time)
	capacity := p.LinkRate().BytesPerSecond() * interval.Seconds()
	if !hadOne || !hasOne || interval < MinFlowInterval || capacity <= 0 || now.Sent < then.Sent {
		return Flow{}, false
	}
	busy := 4 * float64(now.Sent-then.Sent) / capacity
	if busy > implausible {
		return Flow{}, false
	}
	flow := Flow{Busy: min(busy, 1)}
	if then.Waited != nil && now.Waited != nil && *now.Waited >= *then.Waited {
		ticks := float64(*now.Waited - *then.Waited)
		bytes, known := p.Node.Device.BytesPerWaitTick(p.LinkRate().Width)
		flow.Waited, flow.Stalled = new(ticks/interval.Seconds()), min(bytes*ticks/capacity, 1)
		if flow.Exact = known; busy+bytes*ticks/capacity > implausible {
			flow.Stalled, flow.Exact = min(flow.Stalled, 1-flow.Busy), false
		}
	}
	return flow, true
}

// WaitedSince returns the rise of a port's 64-bit PortXmitWait between its two meters.
// It is 0 unless both have that counter, and the first is no older than since.
func (s *Snapshot) WaitedSince(id discover.PortID, since time.Time) uint64 {
	then, now := s.Prior.Meters[id], s.Meters[id]
	if then.Waited == nil || now.Waited == nil || then.Time.Before(since) || *now.Waited < *then.Waited {
		return 0
	}
	return *now.Waited - *then.Waited
}
