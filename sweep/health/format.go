package health

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// String returns the limits in force, as YAML that [ReadThresholds] reads back.
func (t *Thresholds) String() string {
	t = t.orBuiltIn()
	var b strings.Builder
	t.base.format(&b, "", true)
	if len(t.overrides) > 0 {
		b.WriteString("overrides:\n")
	}
	for _, o := range t.overrides {
		fmt.Fprintf(&b, "  - match: %s\n", formatTargets(o.match))
		o.format(&b, "    ", false)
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

// format writes r. With whole, what is not set is written as off.
func (r rules) format(b *strings.Builder, indent string, whole bool) {
	heading := indent + "counters:\n"
	for c := range limitable.Each() {
		if text := r.counters[c].format(whole); text != "" {
			fmt.Fprintf(b, "%s%s  %v: %s\n", heading, indent, c, text)
			heading = ""
		}
	}
	for _, line := range []string{
		keyed("links", flow(keyed("width", r.width.String()), keyed("speed", r.speed.String()))),
		keyed("qualify", flow(keyed("ports", r.ports.String()))),
	} {
		if line != "" {
			fmt.Fprintf(b, "%s%s\n", indent, line)
		}
	}
}

func (l counterLimits) format(whole bool) string {
	if whole && !l.limited() {
		return "off"
	}
	var measures []string
	for m, pair := range l {
		var entries []string
		for level, limit := range pair {
			if limit.on {
				entries = append(entries, keyed(levelKeys[level], formatNumber(limit.value)))
			} else if limit.given {
				entries = append(entries, keyed(levelKeys[level], "off"))
			}
		}
		text := flow(entries...)
		if !pair[0].on && !pair[1].on && (whole || pair[0].given && pair[1].given) {
			text = "off"
		}
		measures = append(measures, keyed(measureKeys[m], text))
	}
	return flow(measures...)
}
