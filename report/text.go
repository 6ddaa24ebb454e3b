package report

import (
	"bufio"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/ibsweep/ibsweep/sweep/health"
)

// screenWidth is the most columns that a table takes.
const screenWidth = 100

// A column has a heading, and a width past which it wraps (0 for none).
type column struct {
	heading string
	width   int
}

// newTable returns a table without borders, which survives being mailed.
func newTable(columns ...column) table.Writer {
	t := table.NewWriter()
	style := table.StyleDefault
	style.Options = table.Options{}
	style.Box.PaddingLeft, style.Box.PaddingRight = "", "  "
	t.SetStyle(style)
	t.SuppressTrailingSpaces()
	var headings table.Row
	var configs []table.ColumnConfig
	for i, c := range columns {
		headings = append(headings, c.heading)
		configs = append(configs, table.ColumnConfig{Number: i + 1, WidthMax: c.width, WidthMaxEnforcer: wrap, Align: text.AlignLeft, AlignHeader: text.AlignLeft})
	}
	t.AppendHeader(headings)
	t.SetColumnConfigs(configs)
	return t
}

// wrap breaks each line of s between words.
func wrap(s string, width int) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		parts := strings.Split(text.WrapSoft(line, width), "\n")
		for k := range parts {
			parts[k] = strings.TrimRight(parts[k], " ")
		}
		lines[i] = strings.Join(parts, "\n")
	}
	return strings.Join(lines, "\n")
}

func paragraph(b *bufio.Writer, format string, args ...any) {
	fmt.Fprintln(b, wrap(fmt.Sprintf(format, args...), screenWidth))
}

var colors = map[health.Severity]text.Colors{
	health.OK:       {text.Bold, text.FgGreen},
	health.Info:     {text.FgCyan},
	health.Warning:  {text.Bold, text.FgYellow},
	health.Unknown:  {text.Bold, text.FgMagenta},
	health.Critical: {text.Bold, text.FgRed},
}

// paint returns word in capitals, and in the colour of severity if r has colours.
func (r Report) paint(severity health.Severity, word string) string {
	if !r.Color {
		return strings.ToUpper(word)
	}
	return colors[severity].EscapeSeq() + strings.ToUpper(word) + text.Reset.EscapeSeq()
}

// size gives bytes in decimal units, as link rates are.
func size(bytes float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"}
	for len(units) > 1 && bytes >= 999.5 {
		bytes, units = bytes/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", bytes, units[0])
}

const timeLayout = "2006-01-02 15:04 MST"

// minuteText returns "" for the zero time.
func minuteText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(timeLayout)
}

// csvRows yields the cells of each item in turn, so that a large table is never whole in memory.
func csvRows[T any](items []T, cells func(T) []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for _, item := range items {
			if !yield(cells(item)) {
				return
			}
		}
	}
}
