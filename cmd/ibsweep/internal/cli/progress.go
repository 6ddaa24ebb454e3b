package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/ibsweep/ibsweep/sweep/survey"
)

const clearLine = "\r\x1b[K"

// A progressLine keeps one line of a terminal up to date while a job uses the fabric.
type progressLine struct {
	terminal io.Writer

	mu     sync.Mutex // guards everything below, and the terminal
	latest survey.Progress
	timer  *time.Timer // nil while the job is not using the fabric
}

// progressOn returns what shows a job's progress on w, or nil if w is no terminal.
func progressOn(w io.Writer) func(survey.Progress) {
	if !isTerminal(w) {
		return nil
	}
	return (&progressLine{terminal: w}).update
}

func (l *progressLine) update(p survey.Progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = p
	switch {
	case p.Stage == survey.Finished && l.timer != nil:
		l.timer.Stop()
		l.timer = nil
		fmt.Fprint(l.terminal, clearLine)
	case p.Stage != survey.Finished && l.timer == nil:
		l.timer = time.AfterFunc(300*time.Millisecond, l.paint) // A run that is over in a moment shows nothing.
	}
}

func (l *progressLine) paint() {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch p := l.latest; p.Stage {
	case survey.Finished:
		return
	case survey.Discovering:
		fmt.Fprintf(l.terminal, clearLine+"Discovering: %d nodes", p.Done)
	case survey.Reading:
		fmt.Fprintf(l.terminal, clearLine+"Reading: %d of %d ports", p.Done, p.Total)
	case survey.Waiting:
		fmt.Fprintf(l.terminal, clearLine+"Reading again in %v (Ctrl-C reports what is known)", time.Until(p.Until).Round(time.Second))
	}
	l.timer.Reset(100 * time.Millisecond)
}
