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
	Stalled     *float64               `json:"stalled,omitempty"`     // 0 to 1, of the time
	PHY         *phyRow                `json:"phy,omitempty"`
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
		Counters: reading.Values.Map(), Stuck: slices.Collect(reading.Values.Stuck().Each()),
		PHY: phyRowOf(r.Snapshot, p),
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
	if flow, _ := r.Snapshot.Flow(p); flow.Exact {
		row.Stalled = &flow.Stalled
	}
	return row
}

func (r Report) portTable(b *bufio.Writer, ports []*discover.Port) {
	if r.Snapshot.Qualifying {
		r.hostCableTable(b, ports)
		return
	}
	// A table is laid out in memory, at a kilobyte for each row.
	const mostRows = 20_000
	for page := range slices.Chunk(ports, mostRows) {
		t := newTable(column{"port", 22}, column{"peer", 22}, column{"link", 10}, column{"counters", 40})
		for _, p := range page {
			row := r.portRow(p)
			t.AppendRow(table.Row{row.At, row.Peer, linkText(p), row.text()})
		}
		fmt.Fprintf(b, "\n%s\n", t.Render())
	}
}

func linkText(p *discover.Port) string {
	if p.State != smp.Active {
		return cmp.Or(unlessZero(p.State), "unknown")
	}
	return p.Rate.String()
}

// hostCableTable gives each cable one row, with the host's end first.
func (r Report) hostCableTable(b *bufio.Writer, ports []*discover.Port) {
	ends := slices.DeleteFunc(slices.Clone(ports), func(p *discover.Port) bool {
		return r.Snapshot.Reading(p.Peer) != nil && r.compareEnds(p.Peer, p) < 0
	})
	slices.SortFunc(ends, r.compareEnds)
	if len(ends) == 0 {
		return
	}
	t := newTable(column{"port", 24}, column{"peer", 24}, column{"link", 10}, column{"counters", 36})
	for _, p := range ends {
		near := r.portRow(p)
		counters := near.text()
		if p.Peer != nil {
			counters = bothEnds(counters, r.portRow(p.Peer).text())
		}
		t.AppendRow(table.Row{near.At, near.Peer, linkText(p), counters})
	}
	fmt.Fprintf(b, "\n%s\n", t.Render())
}

func bothEnds(near, far string) string {
	if near == noErrors && far == noErrors {
		return noErrors
	}
	return "port: " + near + "\npeer: " + far
}

// compareEnds puts this host's ports first, then those of other hosts, and each
// kind in natural order.
func (r Report) compareEnds(p, q *discover.Port) int {
	kind := func(n *discover.Node) int {
		switch {
		case slices.Contains(r.Snapshot.Local, n.GUID):
			return 0
		case n.IsHost():
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(kind(p.Node), kind(q.Node)), compareNaturally(p.Node.DisplayName(), q.Node.DisplayName()), p.ID().Compare(q.ID()))
}

// compareNaturally puts mlx5_2 before mlx5_10.
func compareNaturally(a, b string) int {
	for a != "" && b != "" {
		digitsA, digitsB := leadingDigits(a), leadingDigits(b)
		if digitsA == "" || digitsB == "" {
			if a[0] != b[0] {
				return cmp.Compare(a[0], b[0])
			}
			a, b = a[1:], b[1:]
			continue
		}
		numberA, numberB := strings.TrimLeft(digitsA, "0"), strings.TrimLeft(digitsB, "0")
		if numberA != numberB {
			return cmp.Or(cmp.Compare(len(numberA), len(numberB)), cmp.Compare(numberA, numberB))
		}
		a, b = a[len(digitsA):], b[len(digitsB):]
	}
	return cmp.Compare(len(a), len(b))
}

func leadingDigits(s string) string {
	return strings.TrimSuffix(s, strings.TrimLeft(s, "0123456789"))
}

const noErrors = "no errors"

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
		lines = []string{noErrors}
	}
	if row.XmitBytes != nil && row.RcvBytes != nil {
		lines = append(lines, fmt.Sprintf("sent %s, received %s", size(*row.XmitBytes), size(*row.RcvBytes)))
	}
	if row.Utilisation != nil {
		lines = append(lines, fmt.Sprintf("sending at %.0f%% of its rate", 100**row.Utilisation))
	}
	if row.Stalled != nil {
		lines = append(lines, fmt.Sprintf("stalled %.0f%% of the time", 100**row.Stalled))
	}
	return strings.Join(append(lines, row.PHY.lines()...), "\n")
}
