package report

import (
	"bufio"
	"fmt"
	"strconv"

	"github.com/ibsweep/ibsweep/sweep/health"
)

// labels are those of a sample, as the text format has them, each after a comma.
// Adding to them may overwrite what was added to the same labels before.
type labels []byte

// with adds a label. Prometheus treats an empty value as no label.
func (l labels) with(name, value string) labels {
	if value == "" {
		return l
	}
	l = append(l, ',')
	l = append(l, name...)
	l = append(l, '=', '"')
	for i := range len(value) {
		switch c := value[i]; c {
		case '\\', '"':
			l = append(l, '\\', c)
		case '\n':
			l = append(l, '\\', 'n')
		default:
			l = append(l, c)
		}
	}
	return append(l, '"')
}

// withEnds includes the GUID, since many nodes may share a name.
func (l labels) withEnds(at, peer health.End) labels {
	if at.GUID != 0 {
		l = l.with("guid", at.GUID.String())
	}
	l = l.with("node", at.Name)
	if at.Port != 0 {
		l = l.with("port", strconv.Itoa(int(at.Port)))
	}
	l = l.with("peer", peer.Name)
	if peer.Port != 0 {
		l = l.with("peer_port", strconv.Itoa(int(peer.Port)))
	}
	return l
}

// A metricWriter writes each sample as it comes, because a large fabric has
// millions. A family without samples is left out. Flushing out reports any error.
type metricWriter struct {
	out     *bufio.Writer
	name    string
	heading string // of the family, until it has been written
}

func (m *metricWriter) gauge(name, help string)   { m.begin("gauge", name, help) }
func (m *metricWriter) counter(name, help string) { m.begin("counter", name, help) }

func (m *metricWriter) begin(kind, name, help string) {
	m.name = "ibsweep_" + name
	m.heading = fmt.Sprintf("# HELP %s %s\n# TYPE %[1]s %[3]s\n", m.name, help, kind)
}

func (m *metricWriter) add(value float64, l labels) {
	line := append(m.out.AvailableBuffer(), m.heading...)
	m.heading = ""
	line = append(line, m.name...)
	if len(l) > 0 {
		line = append(line, '{')
		line = append(line, l[1:]...)
		line = append(line, '}')
	}
	line = append(line, ' ')
	line = strconv.AppendFloat(line, value, 'g', -1, 64)
	_, _ = m.out.Write(append(line, '\n'))
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
