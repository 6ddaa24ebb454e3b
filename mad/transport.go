package mad

import (
	"errors"
	"time"
)

// An Address is the envelope of a request.
type Address struct {
	LID       LID
	QP, QKey  uint32
	SL        SL
	PKeyIndex uint16
}

// generalQKey is the well-known Q_Key of QP 1.
const generalQKey = 0x80010000

// A Transport carries MADs to and from one local port. It does not retry.
type Transport interface {
	// Send transmits p once; a reply is of use for as long as timeout. It may
	// be called concurrently, and must not keep p. An error means that the transport is unusable.
	Send(to Address, p Packet, timeout time.Duration) error

	// Receive waits for the next message, which the caller then owns. With
	// [ErrTimeout] the message is the beginning of a request that is known to
	// be lost. Any other error is final.
	Receive() (Packet, error)

	// Planes returns the planes by which a directed route can leave an XDR port,
	// or nil for an ordinary port.
	Planes() []PortNum

	// Close ends a Receive in progress.
	Close() error
}

// Planes returns the planes by which a directed route can leave, or nil if
// the Client is on an ordinary port.
func (c *Client) Planes() []PortNum { return c.transport.Planes() }

// Errors that a request can end with, beside a [Status].
var (
	ErrTimeout   = errors.New("no answer")
	ErrWithdrawn = errors.New("request withdrawn")
	ErrClosed    = errors.New("client closed")
)
