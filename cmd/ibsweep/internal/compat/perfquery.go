package compat

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// A perfQuery is one run of perfquery.
type perfQuery struct {
	*invocation
	agent                pma.Agent
	attr                 pma.Attribute
	all, loop            bool
	resetAfter, onlyZero bool
	ports                []mad.PortNum
	mask                 *uint64 // nil for every counter
}

func perfquery(s *invocation) func([]string) error {
	q := &perfQuery{invocation: s}
	s.declareAccess()
	kind := s.declareAddress()
	// Of several attributes, the last of these wins.
	choices := []struct {
		attr pma.Attribute
		on   *bool
	}{
		{pma.PortCountersExtended, s.flags.BoolP("extended", "x", false, "the 64-bit counters")},
		{pma.PortExtendedSpeedsCounters, s.flags.BoolP("extended_speeds", "T", false, "the counters of lanes and forward error correction")},
		{pma.PortRcvErrorDetails, s.flags.BoolP("rcverr", "E", false, "the kinds of receive errors")},
		{pma.PortXmitDiscardDetails, s.flags.BoolP("xmtdisc", "D", false, "the kinds of discards")},
	}
	s.flags.BoolVarP(&q.all, "all_ports", "a", false, "the sum over the ports")
	s.flags.BoolVarP(&q.loop, "loop_ports", "l", false, "each port in turn")
	s.flags.BoolVarP(&q.resetAfter, "reset_after_read", "r", false, "clear the counters after printing them")
	s.flags.BoolVarP(&q.onlyZero, "Reset_only", "R", false, "clear the counters and print nothing")
	return func(args []string) error {
		for _, c := range choices {
			if *c.on {
				q.attr = c.attr
			}
		}
		if err := q.parseOperands(args); err != nil {
			return err
		}
		lid, err := s.destination(*kind, args)
		if err != nil {
			return err
		}
		if len(args) == 0 {
			q.ports[0] = s.local.Number
		}
		if q.agent, err = pma.Open(s.ctx, s.client, lid); err != nil {
			return failed(err, "classportinfo query")
		}
		return q.run()
	}
}

func (q *perfQuery) parseOperands(args []string) (err error) {
	switch {
	case len(args) > 1:
		q.ports, err = parsePorts(args[1])
	case q.all:
		q.ports = []mad.PortNum{pma.AllPorts}
	default:
		q.ports = []mad.PortNum{0}
	}
	if err == nil && len(args) > 2 {
		q.mask = new(uint64)
		if *q.mask, err = number[uint64](args[2]); err != nil {
			return fmt.Errorf("the reset mask: %w", err)
		}
	}
	return err
}

// parsePorts reads ports and ranges with commas between them.
func parsePorts(text string) (ports []mad.PortNum, err error) {
	for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		low, high, isRange := strings.Cut(item, "-")
		first, err := number[mad.PortNum](low)
		last := first
		if err == nil && isRange {
			last, err = number[mad.PortNum](high)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("the ports: %w", err)
		case isRange && first >= last:
			return nil, failed(nil, "max port must be greater than min port in range")
		}
		if ports = append(ports, portRange(first, last)...); len(ports) > math.MaxUint8 {
			return nil, fmt.Errorf("a list has at most %d ports", math.MaxUint8)
		}
	}
	return ports, nil
}

func portRange(first, last mad.PortNum) (ports []mad.PortNum) {
	for p := int(first); p <= int(last); p++ {
		ports = append(ports, mad.PortNum(p))
	}
	return ports
}

// basic reports whether the attribute is one of the two that lists and sums apply to.
func (q *perfQuery) basic() bool { return q.attr <= pma.PortCountersExtended }

func (q *perfQuery) route() mad.Route { return mad.Route{LID: q.agent.LID} }

func (q *perfQuery) run() error {
	summed, err := q.choosePorts()
	if err != nil {
		return err
	}
	if q.attr == pma.PortExtendedSpeedsCounters && !q.onlyZero {
		if err := q.chooseFECLayout(); err != nil {
			return err
		}
	}
	if q.attr == pma.PortCountersExtended && q.agent.Capabilities.Counters(q.attr) == 0 {
		q.warn("LID %d does not claim to have 64-bit counters", q.agent.LID)
	}
	type reply struct {
		data []byte
		err  error
	}
	// Even -R reads first, so that nothing is cleared that cannot be read.
	replies := inParallel(q.ports, func(port mad.PortNum) (r reply) {
		r.data, r.err = q.agent.Get(q.ctx, q.attr, port)
		return r
	})
	sum := make([]byte, mad.Size)
	for i, r := range replies {
		switch {
		case r.err != nil:
			return q.failed(r.err, q.onlyZero)
		case summed:
			addCounters(q.attr, sum, r.data)
		case !q.onlyZero:
			q.print(q.ports[i], r.data)
		}
	}
	if summed && !q.onlyZero {
		q.print(pma.AllPorts, sum)
	}
	if !q.resetAfter && !q.onlyZero {
		return nil
	}
	read := lists.Map(replies, func(r reply) pma.Values { return q.attr.Decode(r.data, q.agent.Capabilities) })
	return q.clear(read)
}

// choosePorts settles which ports are read, and reports whether their sum is to be made here.
func (q *perfQuery) choosePorts() (summed bool, err error) {
	every := q.ports[0] == pma.AllPorts
	emulated := every && !q.agent.Capabilities.Has(pma.CapAllPortSelect)
	switch {
	case emulated && !q.all:
		return false, failed(nil, "AllPortSelect not supported")
	case !q.basic() && len(q.ports) > 1:
		q.warn("%v is read for the first of the ports only", q.attr)
		q.ports = q.ports[:1]
		return false, nil
	case !q.basic():
		return false, nil
	case emulated || q.loop && (q.all || every):
		return !q.loop, q.listPorts()
	}
	return q.all && !q.loop && len(q.ports) > 1, nil
}

// listPorts asks the node which ports it has.
func (q *perfQuery) listPorts() error {
	node, err := smp.GetNodeInfo(q.ctx, q.client, q.route())
	var info smp.SwitchInfo
	if err == nil && node.Type() == smp.Switch {
		info, err = smp.GetSwitchInfo(q.ctx, q.client, q.route())
	}
	switch {
	case err != nil:
		return failed(err, "smp query nodeinfo failed")
	case node.NumPorts() == 0 || node.NumPorts() == pma.AllPorts:
		return failed(nil, "smp query nodeinfo: num ports invalid")
	}
	if q.ports = portRange(0, node.NumPorts()); !info.EnhancedPort0() {
		q.ports = q.ports[1:]
	}
	return nil
}

func (q *perfQuery) chooseFECLayout() error {
	if !q.agent.Capabilities.Has(pma.CapRSFEC) {
		return nil
	}
	if err := q.offersPortInfoExtended(q.route(), q.ports[0]); errors.Is(err, errNoPortInfoExtended) {
		q.warn("%v", err)
		return nil
	} else if err != nil {
		return err
	}
	info, err := smp.GetPortInfoExtended(q.ctx, q.client, q.route(), q.ports[0])
	if err != nil {
		return failed(err, "smp query portinfo extended failed")
	}
	if mode, ok := info.FEC(); ok && (mode == smp.ReedSolomon || mode == smp.ReedSolomon2) {
		q.attr = pma.PortExtendedSpeedsCountersRSFEC
	}
	return nil
}

func (q *perfQuery) title() string {
	if q.attr == pma.PortExtendedSpeedsCountersRSFEC {
		return "PortExtendedSpeedsCounters with RS-FEC Active"
	}
	return q.attr.String()
}

func (q *perfQuery) failed(err error, resetting bool) error {
	reading, clearing := "cannot query "+q.title(), "cannot reset "+strings.TrimSuffix(q.attr.String(), "RSFEC")
	if q.basic() {
		reading = []string{"perfquery", "perfextquery"}[q.attr]
		clearing = []string{"perf reset", "perf ext reset"}[q.attr]
	}
	if resetting {
		return failed(err, "%s", clearing)
	}
	return failed(err, "%s", reading)
}

// counterFields returns an attribute's fields but for those that select.
func counterFields(attr pma.Attribute) mad.Layout {
	return slices.DeleteFunc(slices.Clone(attr.Layout()), func(f mad.Field) bool { return strings.Contains(f.Name, "Select") })
}

// addCounters adds data to sum as a switch would: each counter sticks at its width.
func addCounters(attr pma.Attribute, sum, data []byte) {
	for _, f := range counterFields(attr) {
		f.Set(sum, f.Get(sum)+min(f.Get(data), f.Max()-f.Get(sum)))
	}
	attr.Layout().Field("PortSelect").Set(sum, uint64(pma.AllPorts))
}

var counterStyle = hexStyle("CounterSelect CounterSelect2", nil)

func (q *perfQuery) print(port mad.PortNum, data []byte) {
	caps, fields := q.agent.Capabilities, q.attr.Layout()
	where := fmt.Sprintf("Lid %d port %d", q.agent.LID, port)
	switch q.attr {
	case pma.PortCounters:
		q.printf("# Port counters: %s (CapMask: 0x%02X)\n", where, uint16(caps))
		for c := range (judged &^ caps.Counters(q.attr)).Each() {
			fields.Field(c.String()).Set(data, 0) // what an agent leaves there is no count
		}
	case pma.PortCountersExtended:
		q.printf("# Port extended counters: %s (CapMask: 0x%02X CapMask2: 0x%07X)\n", where, uint16(caps), uint32(caps>>16))
		fields = extendedFields(caps)
	default:
		q.printf("# %s counters: %s\n", q.title(), where)
	}
	q.dump(fields, data, counterStyle)
}

// extendedFields returns those of PortCountersExtended that an agent has, in the order of printing.
func extendedFields(caps pma.Capabilities) mad.Layout {
	layout := pma.PortCountersExtended.Layout()
	fields := mad.Layout{layout.Field("PortSelect"), layout.Field("CounterSelect")}
	add := func(counters pma.Set) {
		for _, f := range layout {
			var c pma.Counter
			if c.UnmarshalText([]byte(f.Name)) == nil && counters.Has(c) {
				fields = append(fields, f)
			}
		}
	}
	add((caps | pma.CapExtendedNoIETF).Counters(pma.PortCountersExtended) & pma.Traffic)
	if caps.Has(pma.CapWideErrors) {
		fields = append(fields, layout.Field("CounterSelect2"))
		add(judged)
	}
	return fields
}

// resetMask returns the bits of CounterSelect and, from bit 16, of CounterSelect2.
func (q *perfQuery) resetMask() uint64 {
	if q.mask != nil {
		return *q.mask
	}
	mask := q.attr.Layout().Field("CounterSelect").Max()
	if !q.basic() {
		return mask
	}
	wait := uint64(1) << 16
	if q.attr == pma.PortCountersExtended {
		mask, wait = mask|0xfff<<16, wait<<12 // the twelve error counters come first
	}
	if q.agent.Capabilities.Has(pma.CapXmitWait) {
		mask |= wait
	}
	if q.agent.Capabilities.Has(pma.CapQP1Dropped) {
		mask |= wait << 1
	}
	return mask
}

func (q *perfQuery) clear(read []pma.Values) error {
	// What is about to be erased must be out first.
	if err := q.out.Flush(); err != nil {
		return err
	}
	mask := q.resetMask()
	if mask == 0 {
		q.warn("a reset mask of 0 selects no counter, so none was cleared")
		return nil
	}
	erasures := q.erasures(read)
	var err error
	q.onRecord(erasures, func() {
		for _, port := range q.ports {
			err = q.reset(q.agent.LID, q.attr, port, mask)
			if err != nil {
				return
			}
			q.markDone(erasures, port)
		}
	})
	if err != nil {
		return q.failed(err, true)
	}
	return nil
}

// reset clears the counters that a mask selects. The mask goes out as it is.
func (s *invocation) reset(lid mad.LID, attr pma.Attribute, port mad.PortNum, mask uint64) error {
	data, layout := make([]byte, mad.Size), attr.Layout()
	layout.Field("PortSelect").Set(data, uint64(port))
	layout.Field("CounterSelect").Set(data, mask)
	if f, ok := layout.Lookup("CounterSelect2"); ok {
		f.Set(data, mask>>16)
	}
	_, err := s.client.Do(s.ctx, mad.Request{To: mad.Route{LID: lid}, Class: mad.ClassPerformance, Method: mad.Set, Attr: attr.ID(), Data: data})
	return err
}
