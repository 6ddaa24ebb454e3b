package limits

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// String returns the limits in force, as YAML that [Read] reads back.
func (t *Thresholds) String() string {
	t = t.orBuiltIn()
	var b strings.Builder
	t.base.format(&b, "", true, nil)
	if len(t.overrides) > 0 {
		b.WriteString("overrides:\n")
	}
	lowest := t.lowestLimits()
	for _, o := range t.overrides {
		fmt.Fprintf(&b, "  - match: %s\n", formatTargets(o.match))
		o.format(&b, "    ", false, lowest)
	}
	if len(t.silences) > 0 {
		b.WriteString("silences:\n")
	}
	for _, s := range t.silences {
		fmt.Fprintf(&b, "  - {match: %s, until: %s, reason: %q}\n", formatTargets(s.match), s.until.Format(time.DateOnly), s.reason)
	}
	return b.String()
}

func formatTargets(targets []string) string {
	var quoted []string
	for _, text := range targets {
		quoted = append(quoted, strconv.Quote(text))
	}
	if len(quoted) == 1 {
		return quoted[0]
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// flow returns "{a, b}" for the entries that are not empty, or "".
func flow(entries ...string) string {
	var kept []string
	for _, entry := range entries {
		if entry != "" {
			kept = append(kept, entry)
		}
	}
	if kept == nil {
		return ""
	}
	return "{" + strings.Join(kept, ", ") + "}"
}

func keyed(key, value string) string {
	if value == "" {
		return ""
	}
	return key + ": " + value
}

func (s Setting[T]) String() string {
	switch {
	case s.On:
		return fmt.Sprint(s.Value)
	case s.Given:
		return "off"
	}
	return ""
}

// FormatNumber writes a limit without an exponent.
func FormatNumber(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// FormatRate writes 1e-5 as people do, without the exponent's padding.
func FormatRate(v float64) string {
	if v == 0 || v >= 0.1 {
		return FormatNumber(v)
	}
	return strings.Replace(strconv.FormatFloat(v, 'e', -1, 64), "e-0", "e-", 1)
}

// lowestLimits returns, for each counter, the lowest limit that a short form would
// raise rather than replace.
func (t *Thresholds) lowestLimits() map[pma.Counter]float64 {
	lowest := map[pma.Counter]float64{}
	for _, o := range append([]override{{Rules: t.base}}, t.overrides...) {
		for c, l := range o.Counters {
			for _, limit := range []Setting[float64]{l[Total][1], l[Increase][1], l[PerHour][0], l[PerHour][1], l[PerDay][0], l[PerDay][1]} {
				least, known := lowest[c]
				if limit.On && (!known || limit.Value < least) {
					lowest[c] = limit.Value
				}
			}
		}
	}
	return lowest
}

// format writes r. With whole, what is not set is written as off. A short form
// is spelt out, unless it may lift one of lowest.
func (r Rules) format(b *strings.Builder, indent string, whole bool, lowest map[pma.Counter]float64) {
	var counters, phy []string
	for c := range Limitable.Each() {
		text := r.Counters[c].format(whole)
		if least, known := lowest[c]; known && r.counterFloors[c] > least {
			text = FormatNumber(r.counterFloors[c])
		}
		counters = append(counters, keyed(c.String(), text))
	}
	for i, pair := range r.PHY {
		text := pair.format(whole, FormatRate)
		if r.phyFloors[i] > 0 {
			text = FormatRate(r.phyFloors[i])
		}
		phy = append(phy, keyed(phyKeys[i], text))
	}
	writeBlock(b, indent, "counters", counters)
	writeBlock(b, indent, "phy", phy)
	for _, line := range []string{
		keyed("links", flow(keyed("width", r.Width.String()), keyed("speed", r.Speed.String()))),
		keyed("qualify", flow(keyed("ports", r.Ports.String()))),
		keyed("firmware", r.firmware.String()),
		keyed("partitions", formatPartitions(r.Partitions)),
	} {
		if line != "" {
			fmt.Fprintf(b, "%s%s\n", indent, line)
		}
	}
}

// writeBlock writes the entries that are not empty under a key, or nothing.
func writeBlock(b *strings.Builder, indent, key string, entries []string) {
	heading := indent + key + ":\n"
	for _, entry := range entries {
		if entry != "" {
			fmt.Fprintf(b, "%s%s  %s\n", heading, indent, entry)
			heading = ""
		}
	}
}

func (l CounterLimits) format(whole bool) string {
	if whole && !l.Limited() {
		return "off"
	}
	var measures []string
	for m, pair := range l {
		// Few counters have a daily limit, and "off" for all the others would only be noise.
		measures = append(measures, keyed(measureKeys[m], pair.format(whole && Measure(m) != PerDay, FormatNumber)))
	}
	return flow(measures...)
}

func (l Pair) format(whole bool, number func(float64) string) string {
	if !l.Limited() && (whole || l[0].Given && l[1].Given) {
		return "off"
	}
	var entries []string
	for level, limit := range l {
		if limit.On {
			entries = append(entries, keyed(levelKeys[level], number(limit.Value)))
		} else if limit.Given {
			entries = append(entries, keyed(levelKeys[level], "off"))
		}
	}
	return flow(entries...)
}

func formatPartitions(s Setting[smp.PKeys]) string {
	if !s.On {
		return s.String()
	}
	return "[" + strings.Join(lists.Map(s.Value, smp.PKey.String), ", ") + "]"
}
