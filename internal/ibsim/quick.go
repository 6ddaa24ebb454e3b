package ibsim

import (
	"sync"
	"syscall"
	"unsafe"

	"github.com/ibsweep/ibsweep/mad"
)

// A quickSocket makes its system calls without telling the scheduler, which is
// safe since the socket never blocks. Told of each, the runtime keeps a thread
// awake to watch them, and that costs as much as the calls do.
type quickSocket struct {
	conn syscall.RawConn

	writing sync.Mutex // guards out and written
	out     [datagramSize]byte
	written bool

	in      []byte
	readErr error

	// The methods as values, so that no call allocates one.
	tryWrite func(fd uintptr)
	tryRead  func(fd uintptr) bool
}

func newQuickSocket(conn syscall.RawConn) *quickSocket {
	s := &quickSocket{conn: conn}
	s.tryWrite = func(fd uintptr) {
		_, _, errno := syscall.RawSyscall(syscall.SYS_WRITE, fd, uintptr(unsafe.Pointer(&s.out)), datagramSize)
		s.written = errno == 0
	}
	s.tryRead = func(fd uintptr) bool {
		n, _, errno := syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&s.in[0])), datagramSize)
		switch errno {
		case 0:
			s.in = s.in[:n]
		case syscall.EAGAIN:
			return false
		default:
			s.readErr = errno
		}
		return true
	}
	return s
}

// write reports whether the socket took the request at once.
func (s *quickSocket) write(to mad.Address, p mad.Packet) bool {
	s.writing.Lock()
	defer s.writing.Unlock()
	fillFrame(s.out[:], to, p)
	return s.conn.Control(s.tryWrite) == nil && s.written
}

// read waits for a datagram. Only one goroutine may call it.
func (s *quickSocket) read() ([]byte, error) {
	s.in, s.readErr = make([]byte, datagramSize), nil
	if err := s.conn.Read(s.tryRead); err != nil {
		return nil, err
	}
	return s.in, s.readErr
}
