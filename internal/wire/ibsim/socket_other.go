//go:build !linux

package ibsim

import (
	"errors"
	"time"

	"github.com/ibsweep/ibsweep/mad"
)

var errNotLinux = errors.New("ibsim's sockets exist only on Linux")

type socket struct{}

func listen(string) (*socket, error) { return nil, errNotLinux }

func (*socket) connect(string) error                               { return errNotLinux }
func (*socket) write(mad.Address, mad.Packet, time.Duration) error { return errNotLinux }
func (*socket) read() ([]byte, error)                              { return nil, errNotLinux }
func (*socket) close()                                             {}
