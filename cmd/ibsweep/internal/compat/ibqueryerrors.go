package compat

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/portread"
	"github.com/ibsweep/ibsweep/internal/wire/sa"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

const (
	defaultThresholds = "/etc/infiniband-diags/error_thresholds"

	// judged are the counters that can make a port bad.
	judged = portread.Standard
)

// An errorQuery is one run of ibqueryerrors.
type errorQuery struct {
	*invocation
	source                   *topologyFlags
	types                    map[smp.NodeType]bool
	suppressed               []pma.Counter
	thresholds               map[pma.Counter]uint64
	thresholdFile            string
	data, onlyData, details  bool
	links, skipSL            bool
	clearErrors, clearCounts bool
}

func ibqueryerrors(s *invocation) func([]string) error {
	q := &errorQuery{invocation: s, source: s.declareTopology(), types: map[smp.NodeType]bool{}, thresholds: map[pma.Counter]uint64{}}
	q.source.declareOneNode(s, "S")
	s.flags.FuncP("suppress", "s", "ignore these `COUNTERS`, with commas between them", q.suppress)
	s.on("suppress-common", "c", "ignore PortRcvSwitchRelayErrors", func() { q.suppressed = append(q.suppressed, pma.PortRcvSwitchRelayErrors) })
	s.on("switch", "", "read switches", func() { q.types[smp.Switch] = true })
	s.on("ca", "", "read adapters", func() { q.types[smp.CA] = true })
	s.on("router", "", "read routers", func() { q.types[smp.Router] = true })
	s.flags.StringVar(&q.thresholdFile, "threshold-file", "", "`FILE` of limits (default "+defaultThresholds+")")
	s.flags.BoolVarP(&q.links, "report-port", "r", false, "add each port's link")
	s.flags.BoolVar(&q.data, "data", false, "add the traffic counters of the ports with errors")
	s.flags.BoolVar(&q.onlyData, "counters", false, "print only traffic counters, of every port")
	s.flags.BoolVar(&q.details, "details", false, "add the kinds of discards and receive errors")
	s.flags.BoolVar(&q.skipSL, "skip-sl", false, "do not ask the SA for each path's service level")
	s.flags.BoolVarP(&q.clearErrors, "clear-errors", "k", false, "clear the error counters after printing them")
	s.flags.BoolVarP(&q.clearCounts, "clear-counts", "K", false, "clear the traffic counters afterwards")
	s.flags.BoolP("GNDN", "R", false, "obsolete: it has no effect in infiniband-diags either")
	return func([]string) error { return q.run() }
}

func (q *errorQuery) suppress(list string) error {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		var c pma.Counter
		if err := c.UnmarshalText([]byte(name)); err != nil {
			q.warn("-s: %v", err)
		} else {
			q.suppressed = append(q.suppressed, c)
		}
	}
	return nil
}

// readThresholds returns the summary's line about them.
func (q *errorQuery) readThresholds() (string, error) {
	settings, found, err := q.readSettings(q.thresholdFile, defaultThresholds)
	if !found || err != nil {
		return "(null)", err
	}
	text := "Thresholds: "
	for _, line := range settings {
		var c pma.Counter
		if c.UnmarshalText([]byte(line.name)) != nil || !judged.Has(c) {
			q.warn("%s: %q is no error counter", line.where, line.name)
			continue
		}
		if q.thresholds[c], err = number[uint64](line.value); err != nil {
			return "", fmt.Errorf("%s: %w", line.where, err)
		}
		text += fmt.Sprintf("[%v = %d]", c, q.thresholds[c])
	}
	return text, nil
}

// exceeded returns the counters that make a port bad.
func (q *errorQuery) exceeded(v pma.Values) (over pma.Set) {
	for c := range (v.Nonzero() & judged &^ pma.Of(q.suppressed...)).Each() {
		if n, _ := v.Get(c); n > q.thresholds[c] {
			over |= pma.Of(c)
		}
	}
	return over
}

func (q *errorQuery) run() error {
	thresholds, err := q.readThresholds()
	if err != nil {
		return err
	}
	if err := q.open(); err != nil {
		return reword(err, exitFailed, fmt.Sprintf("Failed to open port; %s:%s\n", cmp.Or(q.access.adapter, "(null)"), cmp.Or(q.access.port, "0")))
	}
	fabric, nodes, err := q.source.chosen(q.invocation)
	if errors.Is(err, errNoAnswer) {
		return reword(err, 0, "") // a failed query is only a warning
	} else if err != nil {
		return reword(err, exitFailed, "")
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *discover.Node) bool { return len(q.types) > 0 && !q.types[n.Type] })
	q.chooseSLs(nodes)
	shared := fabric.SharedLIDs()
	scans := inParallel(nodes, func(n *discover.Node) []*agentScan { return q.scanNode(n, shared) })
	if err := q.cutShort(); err != nil {
		return err
	}
	var total tally
	for i, n := range nodes {
		q.report(n, scans[i], &total)
	}
	q.summarize(total, thresholds)
	// What is about to be erased must be out first.
	if err := q.out.Flush(); err != nil {
		return err
	}
	if q.toClear() != 0 {
		q.clear(slices.Concat(scans...))
		if err := q.cutShort(); err != nil {
			return err
		}
	}
	if total.badPorts > 0 {
		return failure{status: exitFound}
	}
	return nil
}

// toClear returns the counters that -k and -K ask to clear.
func (q *errorQuery) toClear() (counters pma.Set) {
	if q.clearErrors {
		counters |= judged
	}
	if q.clearCounts {
		counters |= pma.Traffic
	}
	return counters
}

func (q *errorQuery) clear(scans []*agentScan) {
	erasures := slices.Concat(lists.Map(scans, (*agentScan).planErasures)...)
	q.onRecord(erasures, func() {
		for _, err := range inParallel(scans, (*agentScan).clear) {
			if err != nil {
				q.warn("%v", err)
			}
		}
	})
}

func (q *errorQuery) chooseSLs(nodes []*discover.Node) {
	var err error
	switch {
	case len(nodes) == 0:
	case q.source.guid != "" || q.source.path != "":
		for _, p := range nodes[0].Ports {
			if q.skipSL {
				q.client.SetSL(p.LID, 0) // finding the node may have set another
			} else if p.Addressed() == p && err == nil {
				_, err = sa.Resolve(q.ctx, q.client, q.local, p.GUID)
			}
		}
	case !q.skipSL:
		err = sa.UsePathSLs(q.ctx, q.client, q.local)
	}
	if err != nil {
		q.warn("%v; using SL 0", err)
	}
}

type tally struct{ nodes, badNodes, ports, badPorts, failures int }

func (q *errorQuery) report(n *discover.Node, scans []*agentScan, total *tally) {
	var lines strings.Builder
	checked := 0
	for _, a := range scans {
		checked, total.failures = checked+a.checked(), total.failures+a.failures
		for _, problem := range a.problems {
			q.warn("%s: %s", n.Name(), problem)
		}
		for _, r := range a.readings {
			text, guid := q.countersText(r, a), r.port.GUID
			if text == "" {
				continue
			}
			if q.onlyData {
				guid = n.GUID
			} else {
				total.badPorts++
			}
			// A sum over its limit is shown only above a port that is over it too.
			if lines.Len() == 0 && a.sumExceeds() {
				fmt.Fprintf(&lines, "   GUID 0x%x port ALL:%s\n", uint64(guid), q.countersText(a.sum, a))
			}
			fmt.Fprintf(&lines, "   GUID 0x%x port %d:%s\n", uint64(guid), r.port.Number, text)
			if q.links {
				fmt.Fprintf(&lines, "       Link info: %6d%4d[  ] ==%s==>  %s\n", r.port.LID, r.port.Number, linkText(r.port), farEndText(r.port, true))
			}
		}
	}
	total.ports, total.nodes = total.ports+checked, total.nodes+min(checked, 1)
	switch {
	case lines.Len() == 0:
		return
	case q.onlyData:
		q.printf("Data Counters for 0x%x \"%s\"\n%s", uint64(n.GUID), nodeName(n), &lines)
		return
	case n.Type == smp.Switch:
		q.printf("Errors for 0x%x \"%s\"\n%s", uint64(n.Port(0).GUID), nodeName(n), &lines)
	default:
		q.printf("Errors for \"%s\"\n%s", nodeName(n), &lines)
	}
	total.badNodes++
}

// countersText returns what there is to print of a reading, or "".
func (q *errorQuery) countersText(r *portReading, a *agentScan) string {
	var text strings.Builder
	add := func(counters pma.Set, withScale bool) {
		for c := range counters.Each() {
			n, _ := r.values.Get(c)
			if withScale {
				fmt.Fprintf(&text, " [%v == %d (%s)]", c, n, scaled(c, n))
			} else {
				fmt.Fprintf(&text, " [%v == %d]", c, n)
			}
		}
	}
	if q.onlyData {
		add(r.values.Known()&pma.Traffic, true)
		return text.String()
	}
	for c := range q.exceeded(r.values).Each() {
		add(pma.Of(c), a.agent.Capabilities.Has(pma.CapWideErrors))
		if attr, ok := portread.DetailsOf(c); ok {
			add(r.values.Nonzero()&a.agent.Capabilities.Counters(attr), false)
		}
	}
	if q.data && text.Len() > 0 {
		add(r.values.Nonzero()&pma.Traffic, true)
	}
	return text.String()
}

// scaled returns a count, or the bytes of a data counter, with a binary prefix.
// Single precision is what gives upstream's digits.
func scaled(c pma.Counter, n uint64) string {
	power, unit := max(bits.Len64(n)-1, 0)/10, ""
	value := float32(n) / float32(uint64(1)<<(10*power))
	if c == pma.PortXmitData || c == pma.PortRcvData {
		if value, unit = 4*value, "B"; value > 1024 {
			value, power = value/1024, power+1
		}
	}
	return fmt.Sprintf("%.3f%s%s", value, []string{"", "K", "M", "G", "T", "P", "E"}[power], unit)
}

func (q *errorQuery) summarize(t tally, thresholds string) {
	q.printf("\n## Summary: %d nodes checked, %d bad nodes found\n", t.nodes, t.badNodes)
	q.printf("##          %d ports checked, %d ports have errors beyond threshold\n## %s\n", t.ports, t.badPorts, thresholds)
	if t.failures > 0 {
		q.printf("##          %d PMA query failures\n", t.failures)
	}
	q.printf("## Suppressed:")
	for _, c := range q.suppressed {
		q.printf(" %v", c)
	}
	q.printf("\n")
}

// scanNode reads a switch as one agent, and each port of another node as its own.
func (q *errorQuery) scanNode(n *discover.Node, shared map[mad.LID][]*discover.Port) (scans []*agentScan) {
	ports, perAgent := n.Ports, 1
	if n.Type == smp.Switch {
		if perAgent = len(ports); !n.EnhancedPort0 {
			ports = ports[1:]
		}
	}
	for group := range slices.Chunk(ports, perAgent) {
		a := &agentScan{query: q, ports: group}
		if lid := group[0].LID; shared[lid] != nil {
			a.giveUp(fmt.Errorf("LID %d belongs to more than one port", lid))
		} else {
			a.scan(lid)
		}
		scans = append(scans, a)
	}
	return scans
}
