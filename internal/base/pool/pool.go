// Package pool runs tasks on a bounded number of goroutines.
//
// A task's panic is raised again in the goroutine that waits, where it can be recovered.
// Left to the runtime it would exit 2, which means critical and drains a node.
package pool

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// Wide is the limit for tasks that wait for packets. It bounds memory, not the
// load on the fabric, and is large so that waits for silent nodes overlap.
const Wide = 1024

// How a paced pool grows. With fewer workers, discovery probes from only a few
// switches at a time. Those tend to share neighbours, where the probes then queue.
const (
	narrow = 256
	pace   = 5 * time.Millisecond
)

// A Pool runs tasks in the order in which they come. Tasks may add more.
type Pool struct {
	group    sync.WaitGroup
	panicked context.Context // ends, with the cause, at the first panic
	fail     context.CancelCauseFunc
	hasRoom  func() bool // nil unless the pool is paced

	mu      sync.Mutex // guards everything below
	queue   []func()
	workers int
	limit   int
	growing bool // a call of grow is due
}

// New returns a pool that runs at most limit tasks at once.
func New(limit int) *Pool {
	p := &Pool{limit: limit}
	p.panicked, p.fail = context.WithCancelCause(context.Background())
	return p
}

// NewPaced returns a pool for tasks that share a window of packets. It starts
// narrow, and grows towards [Wide] while tasks are queued although the window
// has room, as when many wait for silent nodes. A thousand goroutines that
// only queue for the window would push each other out of the processor's cache.
func NewPaced(hasRoom func() bool) *Pool {
	p := New(narrow)
	p.hasRoom = hasRoom
	return p
}

// Go queues a task, and never waits.
func (p *Pool) Go(task func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, task)
	p.startWorkers(1)
}

// startWorkers starts up to wanted more workers. The caller holds p.mu.
func (p *Pool) startWorkers(wanted int) {
	for ; wanted > 0 && p.workers < p.limit; wanted-- {
		p.workers++
		p.group.Go(p.work)
	}
	if wanted > 0 && p.hasRoom != nil && p.limit < Wide && !p.growing {
		p.growing = true
		time.AfterFunc(pace, p.grow)
	}
}

func (p *Pool) grow() {
	room := p.hasRoom()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.growing = false
	if p.panicked.Err() != nil {
		return
	}
	if room && len(p.queue) > 0 {
		p.limit = min(p.limit+p.limit/2, Wide)
	}
	p.startWorkers(len(p.queue))
}

func (p *Pool) work() {
	defer func() {
		if cause := recover(); cause != nil {
			p.fail(fmt.Errorf("%v\n%s", cause, debug.Stack()))
		}
	}()
	for task := p.next(); task != nil; task = p.next() {
		task()
	}
}

// next takes a task from the queue, or retires the calling worker.
func (p *Pool) next() func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) == 0 {
		p.workers--
		return nil
	}
	task := p.queue[0]
	p.queue[0] = nil
	p.queue = p.queue[1:]
	return task
}

// Wait returns when no task is left. After a panic it does not wait for the
// others, which may need a lock that the failed task still holds.
func (p *Pool) Wait() {
	idle := make(chan struct{})
	go func() {
		p.group.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-p.panicked.Done():
	}
	if cause := context.Cause(p.panicked); cause != nil {
		panic(cause)
	}
}

// Each runs do on every item and its index, at most [Wide] at once, and waits for them.
func Each[T any](items []T, do func(index int, item T)) {
	p := New(Wide)
	for i, item := range items {
		p.Go(func() { do(i, item) })
	}
	p.Wait()
}
