package report

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A portRow is one port with its counters. A counter that is not known has no entry.
type portRow struct {
	At   health.End `json:"at"`
	Peer health.End `json:"peer,omitzero"`
	smp.Rate
	State       smp.State              `json:"state,omitempty"`
	Unread      sweep.Reason           `json:"unread,omitempty"`
	Counters    map[pma.Counter]uint64 `json:"counters"`
	Stuck       []pma.Counter          `json:"stuck,omitempty"`
	XmitBytes   *float64               `json:"xmit_bytes,omitempty"`
	RcvBytes    *float64               `json:"rcv_bytes,omitempty"`
	Utilisation *float64               `json:"utilisation,omitempty"` // 0 to 1, of what it sent
}

// listedPorts returns the ports that were to be read, by name.
func (r Report) listedPorts() (ports []*discover.Port) {
	for p := range r.Snapshot.Fabric.Ports() {
		if r.Snapshot.Reading(p) != nil || slices.Contains(r.Snapshot.Local, p.Node.GUID) {
			ports = append(ports, p)
		}
	}
	slices.SortStableFunc(ports, func(a, b *discover.Port) int { return cmp.Compare(a.Node.Name(), b.Node.Name()) })
	return ports
}

func (r Report) portRow(p *discover.Port) portRow {
	reading := cmp.Or(r.Snapshot.Reading(p), &sweep.Reading{})
	row := portRow{
		At: health.EndOf(p), Peer: health.EndOf(p.Peer), Rate: p.Rate, State: p.State, Unread: reading.Unread,
		Counters: counterMap(reading.Values), Stuck: slices.Collect(reading.Values.Stuck().Each()),
	}
	bytes := func(c pma.Counter) *float64 {
		if words, known := reading.Values.Get(c); known && !reading.Values.Stuck().Has(c) {
			return new(4 * float64(words))
		}
		return nil
	}
	row.XmitBytes, row.RcvBytes = bytes(pma.PortXmitData), bytes(pma.PortRcvData)
	if share, ok := r.Snapshot.Utilisation(p); ok {
		row.Utilisation = &share
	}
	return row
}

func counterMap(v pma.Values) map[pma.Counter]uint64 {
	m := map[pma.Counter]uint64{}
	for c := range v.Known().Each() {
		m[c], _ = v.Get(c)
	}
	return m
}

func (r Report) portTable(b *bufio.Writer, ports []*discover.Port) {
	t := newTable(column{"port", 22}, column{"peer", 22}, column{"link", 10}, column{"counters", 40})
	for _, p := range ports {
		row := r.portRow(p)
		link := p.Rate.String()
		if p.State != smp.Active {
			link = cmp.Or(unlessZero(p.State), "unknown")
		}
		t.AppendRow(table.Row{row.At, row.Peer, link, row.text()})
	}
	fmt.Fprintf(b, "\n%s\n", t.Render())
}

func (row portRow) text() string {
	if len(row.Counters) == 0 {
		return strings.TrimSuffix("not read: "+string(row.Unread), ": ")
	}
	var lines []string
	for c := range pma.Errors.Each() {
		if n := row.Counters[c]; slices.Contains(row.Stuck, c) {
			lines = append(lines, fmt.Sprintf("%v %d (stuck)", c, n))
		} else if n > 0 {
			lines = append(lines, fmt.Sprintf("%v %d", c, n))
		}
	}
	if lines == nil {
		lines = []string{"no errors"}
	}
	if row.XmitBytes != nil && row.RcvBytes != nil {
		lines = append(lines, fmt.Sprintf("sent %s, received %s", size(*row.XmitBytes), size(*row.RcvBytes)))
	}
	if row.Utilisation != nil {
		lines = append(lines, fmt.Sprintf("sending at %.0f%% of its rate", 100**row.Utilisation))
	}
	return strings.Join(lines, "\n")
}
