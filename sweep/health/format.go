package health

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/mad/pma"
)

// String returns the limits in force, as YAML that [ReadThresholds] reads back.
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

func (s setting[T]) String() string {
	switch {
	case s.on:
		return fmt.Sprint(s.value)
	case s.given:
		return "off"
	}
	return ""
}

func formatNumber(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// formatRate writes 1e-5 as people do, without the exponent's padding.
func formatRate(v float64) string {
	if v == 0 || v >= 0.1 {
		return formatNumber(v)
	}
	return strings.Replace(strconv.FormatFloat(v, 'e', -1, 64), "e-0", "e-", 1)
}

// lowestLimits returns the lowest limit of each counter that its short form
// does not replace, but would lift.
func (t *Thresholds) lowestLimits() map[pma.Counter]float64 {
	lowest := map[pma.Counter]float64{}
	for _, o := range append([]override{{rules: t.base}}, t.overrides...) {
		for c, l := range o.counters {
			for _, limit := range []setting[float64]{l[total][1], l[increase][1], l[perHour][0], l[perHour][1]} {
				least, known := lowest[c]
				if limit.on && (!known || limit.value < least) {
					lowest[c] = limit.value
				}
			}
		}
	}
	return lowest
}

// format writes r. With whole, what is not set is written as off. A short form
// is spelt out, unless it may lift one of lowest.
func (r rules) format(b *strings.Builder, indent string, whole bool, lowest map[pma.Counter]float64) {
	var counters, phy []string
	for c := range limitable.Each() {
		text := r.counters[c].format(whole)
		if least, known := lowest[c]; known && r.counterFloors[c] > least {
			text = formatNumber(r.counterFloors[c])
		}
		counters = append(counters, keyed(c.String(), text))
	}
	for i, pair := range r.phy {
		text := pair.format(whole, formatRate)
		if r.phyFloors[i] > 0 {
			text = formatRate(r.phyFloors[i])
		}
		phy = append(phy, keyed(phyKeys[i], text))
	}
	writeBlock(b, indent, "counters", counters)
	writeBlock(b, indent, "phy", phy)
	for _, line := range []string{
		keyed("links", flow(keyed("width", r.width.String()), keyed("speed", r.speed.String()))),
		keyed("qualify", flow(keyed("ports", r.ports.String()))),
		keyed("firmware", r.firmware.String()),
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

func (l counterLimits) format(whole bool) string {
	if whole && !l.limited() {
		return "off"
	}
	var measures []string
	for m, pair := range l {
		measures = append(measures, keyed(measureKeys[m], pair.format(whole, formatNumber)))
	}
	return flow(measures...)
}

func (l limitPair) format(whole bool, number func(float64) string) string {
	if !l.limited() && (whole || l[0].given && l[1].given) {
		return "off"
	}
	var entries []string
	for level, limit := range l {
		if limit.on {
			entries = append(entries, keyed(levelKeys[level], number(limit.value)))
		} else if limit.given {
			entries = append(entries, keyed(levelKeys[level], "off"))
		}
	}
	return flow(entries...)
}
