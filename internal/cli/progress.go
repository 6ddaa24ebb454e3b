package cli

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// showProgress keeps a line on a terminal up to date until stop is called. A run
// that is over in a moment shows nothing.
func showProgress(w io.Writer, line func() string) (stop func()) {
	if !isTerminal(w) {
		return func() {}
	}
	const clearLine = "\r\x1b[K"
	done := make(chan struct{})
	var painter sync.WaitGroup
	painter.Go(func() {
		for pause := 300 * time.Millisecond; ; pause = 100 * time.Millisecond {
			select {
			case <-done:
				fmt.Fprint(w, clearLine)
				return
			case <-time.After(pause):
				fmt.Fprint(w, clearLine, line())
			}
		}
	})
	return func() { close(done); painter.Wait() }
}

// A progress counts what a reading has done.
type progress struct{ nodes, done, total atomic.Int64 }

func (p *progress) found(nodes int) { p.nodes.Store(int64(nodes)) }

func (p *progress) read(done, total int) {
	p.done.Store(int64(done))
	p.total.Store(int64(total))
}

func (p *progress) String() string {
	if total := p.total.Load(); total > 0 {
		return fmt.Sprintf("Reading counters: %d of %d ports", p.done.Load(), total)
	}
	return fmt.Sprintf("Discovering: %d nodes", p.nodes.Load())
}

// pause waits for d or until ctx ends, with a countdown on a terminal. It
// reports whether it waited to the end.
func pause(ctx context.Context, w io.Writer, d time.Duration) bool {
	end := time.Now().Add(d)
	defer showProgress(w, func() string {
		return fmt.Sprintf("Reading again in %v (Ctrl-C reports what is known)", time.Until(end).Round(time.Second))
	})()
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
