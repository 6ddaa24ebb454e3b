package report

import (
	"bufio"
	"fmt"
	"io"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/sweep"
)

// Silences are those that ibsweep silence has listed, set or ended.
type Silences struct {
	List      []sweep.Silence
	Done      string // what was done with them, such as "set"
	Time      time.Time
	Simulated bool
}

// Write renders s as Table or JSON.
func (s Silences) Write(w io.Writer, format Format) error {
	return write(w, map[Format]func(Silences, *bufio.Writer) error{Table: Silences.table, JSON: Silences.json}, format, s)
}

func (s Silences) json(b *bufio.Writer) error {
	return writeJSON(b, struct {
		header
		Silences []sweep.Silence `json:"silences"`
	}{newHeader("silences", s.Time, s.Simulated, ""), listOf(s.List)})
}

func (s Silences) table(b *bufio.Writer) error {
	heading := words.Count(len(s.List), "silence", "silences") + " " + s.Done
	if s.Simulated {
		heading += ", in a SIMULATED fabric"
	}
	t := newTable(column{"target", 20}, column{"from", 20}, column{"until", 20}, column{"reason, and who", 32})
	for _, one := range s.List {
		t.AppendRow(table.Row{one.Target, minuteText(one.From), minuteText(one.Until), one.Reason + " (" + one.User + ")"})
	}
	if fmt.Fprintln(b, heading); t.Length() > 0 {
		fmt.Fprintf(b, "\n%s\n", t.Render())
	}
	return nil
}
