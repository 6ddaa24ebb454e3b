package serve

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"time"
)

const (
	// Each path has its own limit on concurrent responses. That bounds memory, and
	// readers of the page never delay a scrape.
	renderers    = 4
	queueTimeout = 10 * time.Second

	// A response that cannot write one chunk in this time gives way to a waiting request.
	stallTimeout = time.Second
	chunkSize    = 16 << 10

	// The kernel wakes a writer only once a third of the buffer is free. Left to grow
	// to megabytes, the buffer would make a slow reader look stalled.
	sendBuffer = 128 << 10
)

// A queue admits one path's responses in order of arrival.
type queue struct {
	head    chan struct{} // held by the request that gets the next slot
	slots   chan struct{}
	stalled chan net.Conn // offered by each response for as long as it is stalled
}

func newQueue() *queue {
	return &queue{head: make(chan struct{}, 1), slots: make(chan struct{}, renderers), stalled: make(chan net.Conn)}
}

// enter reports whether it got a slot. It cuts off at most one stalled response for it.
func (q *queue) enter(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	select {
	case q.head <- struct{}{}:
		defer func() { <-q.head }()
	case <-ctx.Done():
		return false
	}
	var stalled chan net.Conn
	if len(q.slots) == renderers {
		stalled = q.stalled
	}
	for {
		select {
		case q.slots <- struct{}{}:
			return true
		case conn := <-stalled:
			// A write deadline would not do: HTTP/2 must write to end a stream.
			_ = conn.Close()
			stalled = nil
		case <-ctx.Done():
			return false
		}
	}
}

func (q *queue) leave() { <-q.slots }

type connKey struct{}

// withConn prepares a connection for [queue.watch].
func withConn(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // Closing TLS would wait for the reader too.
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBuffer) // Any size works, if less finely.
	}
	return context.WithValue(ctx, connKey{}, conn)
}

// watch returns a w that tells the queue when it is stalled.
func (q *queue) watch(w http.ResponseWriter, request *http.Request) http.ResponseWriter {
	if conn, ok := request.Context().Value(connKey{}).(net.Conn); ok {
		return watchedWriter{w, conn, q.stalled}
	}
	return w
}

type watchedWriter struct {
	http.ResponseWriter
	conn    net.Conn
	stalled chan<- net.Conn
}

func (w watchedWriter) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, chunkSize) {
		n, err := w.writeChunk(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w watchedWriter) writeChunk(chunk []byte) (int, error) {
	done := make(chan struct{})
	defer close(done)
	timer := time.AfterFunc(stallTimeout, func() {
		select {
		case w.stalled <- w.conn:
		case <-done:
		}
	})
	defer timer.Stop()
	return w.ResponseWriter.Write(chunk)
}
