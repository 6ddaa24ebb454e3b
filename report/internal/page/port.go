package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// A look is the CSS class of a port on the front panel, or of a tile on the map.
type look string

const (
	lookRead    look = "read"
	lookUnread  look = "unread"
	lookUnswept look = "unswept" // it was not to be read
	lookAbsent  look = "absent"
	lookEmpty   look = "empty"
)

// A portView is what the panel says about one end of a cable.
type portView struct {
	look  look
	link  string
	lines []string
}

// viewPort describes p, whose node may be absent and which may be known to have a cable.
func (c Content) viewPort(p *discover.Port, absent, hasCable bool) portView {
	switch {
	case absent && !hasCable:
		return portView{look: lookEmpty, link: "no cable expected"}
	case absent:
		return portView{look: lookAbsent, link: "expected, but not found"}
	}
	reading := c.Snapshot.Reading(p)
	var lines []string
	if reading != nil {
		lines = c.readingLines(p, reading)
		lines = append(lines, c.physicalLines(p, reading)...)
	}
	switch {
	case p.State == 0 && !p.Cabled():
		return portView{lookUnread, "state not known", lines}
	case !p.Cabled() && hasCable:
		return portView{lookAbsent, "no link, though a cable is expected", lines}
	case !p.Cabled():
		return portView{lookEmpty, "no link (" + cmp.Or(known(p.Phys), p.State.String()) + ")", lines}
	case p.Peer == nil:
		return portView{lookUnread, linkText(p) + ", but its peer was not seen", lines}
	case reading == nil:
		return portView{lookUnswept, linkText(p), []string{"not part of this sweep"}}
	case reading.Unread != "" || reading.Outcome(sweep.SectionPHY).Unread() != "":
		return portView{lookUnread, linkText(p), lines}
	}
	return portView{lookRead, linkText(p), lines}
}

func linkText(p *discover.Port) string {
	text := strings.TrimSpace(p.LinkRate().String() + " " + known(p.State))
	if p.Backplane() {
		return text + ", inside the switch"
	}
	adapter := p
	if p.Planes() == nil && p.Peer != nil {
		adapter = p.Peer
	}
	if planes := adapter.Planes(); planes != nil {
		text += fmt.Sprintf(", plane %d, one of %d", adapter.Number, len(planes))
	}
	return text
}

func (c Content) readingLines(p *discover.Port, r *sweep.Reading) []string {
	if r.Values.Known() == 0 {
		return []string{strings.TrimSuffix("not read: "+string(r.Unread), ": ")}
	}
	faults := pma.Errors | pma.Details | pma.Of(pma.QP1Dropped, pma.FECUncorrectableBlocks)
	lines := c.counterLines(p, r, faults)
	switch {
	case r.Unread != "":
		lines = append(lines, "not all read: "+string(r.Unread))
	case lines == nil:
		lines = []string{"no errors counted"}
	}
	if reason := r.Outcome(sweep.SectionFEC).Unread(); reason != "" {
		lines = append(lines, "FEC counters not read: "+string(reason))
	}
	// These rise on any busy link.
	lines = slices.Concat(lines, c.counterLines(p, r, pma.Of(pma.FECCorrectedBlocks, pma.PortXmitWait)))
	if traffic := c.Traffic(p); traffic != "" {
		lines = append(lines, traffic)
	}
	return lines
}

// counterLines lists the given counters, leaving out those that are zero.
func (c Content) counterLines(p *discover.Port, r *sweep.Reading, counters pma.Set) (lines []string) {
	for counter := range (counters & r.Values.Nonzero()).Each() {
		n, _ := r.Values.Get(counter)
		line := fmt.Sprintf("%v %d", counter, n)
		change, hasBaseline := c.Snapshot.Change(p.ID(), counter)
		switch {
		case r.Values.Stuck().Has(counter):
			line += " (stuck)"
		case hasBaseline && change.Increase > 0:
			line += fmt.Sprintf(" (%d new)", change.Increase)
		case hasBaseline:
			line += " (none new)"
		}
		lines = append(lines, line)
	}
	return lines
}

// physicalLines describe p's physical layer, or say why it was not read.
func (c Content) physicalLines(p *discover.Port, r *sweep.Reading) (lines []string) {
	if r.PHY != nil {
		lines = append(c.bitErrorLines(p), moduleLines(r.PHY.Module)...)
	}
	switch outcome := r.Outcome(sweep.SectionPHY); {
	case outcome == sweep.Unsupported:
		lines = append(lines, "bit error rates not supported")
	case outcome.Unread() != "":
		lines = append(lines, "physical layer not read: "+string(outcome))
	}
	return lines
}

// bitErrorLines give the rates that were judged, and the time that they cover.
func (c Content) bitErrorLines(p *discover.Port) []string {
	errors, known := c.Snapshot.BitErrors(p.ID())
	if !known {
		return nil
	}
	rate := func(n uint64) string { return strconv.FormatFloat(errors.Rate(n), 'g', 2, 64) }
	return []string{
		"bit error rates over " + roughly(errors.Time) + ":",
		fmt.Sprintf("raw %s, effective %s, symbol %s", rate(errors.Raw), rate(errors.Effective), rate(errors.Symbol)),
	}
}

func roughly(d time.Duration) string {
	if d < 2*time.Minute {
		return fmt.Sprintf("%.0f s", d.Seconds())
	}
	return words.Roughly(d)
}

// moduleLines describe what is plugged into a port, and what it measures.
func moduleLines(m *mlx.Module) []string {
	if m == nil {
		return nil
	}
	lines := []string{strings.Join(strings.Fields(fmt.Sprintf("%s: %s %v", m.Kind, m.Vendor, m)), " ")}
	for _, value := range m.Temperature().Values {
		lines = append(lines, "temperature "+levelText(m.Temperature(), value, "%.0f °C"))
	}
	return append(lines, lightLines(m)...)
}

// lightLines give a line to each lane, by the number that findings use. If the
// link's lanes are not known, the numbers are the module's own.
func lightLines(m *mlx.Module) (lines []string) {
	levels := map[int][]string{}
	note := func(verb string, g mlx.Gauge, slots []int) {
		for i, value := range g.Values {
			lane := m.Lane(i)
			if !m.Mapped && i < len(slots) {
				lane = slots[i]
			}
			levels[lane] = append(levels[lane], verb+" "+levelText(g, value, "%.1f dBm"))
		}
	}
	rxSlots := m.RxSlots
	if rxSlots == nil {
		rxSlots = m.Slots
	}
	note("receives", m.RxPower(), rxSlots)
	note("sends", m.TxPower(), m.Slots)
	for _, lane := range m.Unreported {
		levels[lane] = append(levels[lane], "is not reported")
	}
	noun := "lane"
	if !m.Mapped {
		noun = "the module's lane"
	}
	for _, lane := range slices.Sorted(maps.Keys(levels)) {
		lines = append(lines, fmt.Sprintf("%s %d %s", noun, lane, strings.Join(levels[lane], ", ")))
	}
	return lines
}

// levelText gives a value of a gauge, and says if it passes the module's own limits.
func levelText(g mlx.Gauge, value float64, format string) string {
	text := fmt.Sprintf(format, value)
	switch {
	case !g.Alarms(value):
		return text
	case value < g.Low:
		return text + " (low)"
	}
	return text + " (high)"
}
