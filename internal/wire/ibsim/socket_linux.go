package ibsim

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ibsweep/ibsweep/mad"
)

// A socket is the data socket, kept out of the runtime's hands for speed. Its
// poller would wake us each time that ibsim takes a request, and it keeps a
// thread awake to watch ordinary system calls, although these never block.
type socket struct {
	readable *os.File // an epoll set that watches only for replies
	waiter   syscall.RawConn

	writing sync.Mutex // guards out, and fd against closing
	fd      int
	out     [datagramSize]byte

	in      []byte
	readErr error
	tryRead func(uintptr) bool // made once, so that no read allocates it
}

// listen returns a socket that is bound to an abstract name.
func listen(name string) (*socket, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	s := &socket{fd: fd}
	s.tryRead = s.readNow
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrUnix{Name: name}), s.watch()); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *socket) watch() error {
	set, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	err = errors.Join(unix.SetNonblock(set, true), unix.EpollCtl(set, unix.EPOLL_CTL_ADD, s.fd, &unix.EpollEvent{Events: unix.EPOLLIN}))
	s.readable = os.NewFile(uintptr(set), "ibsim")
	if err != nil {
		return err
	}
	s.waiter, err = s.readable.SyscallConn()
	return err
}

func (s *socket) connect(name string) error {
	return unix.Connect(s.fd, &unix.SockaddrUnix{Name: name})
}

// write sends a request. One that a stalled ibsim does not take in time is merely lost.
func (s *socket) write(to mad.Address, p mad.Packet, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	s.writing.Lock()
	defer s.writing.Unlock()
	fillFrame(s.out[:], to, p)
	for {
		_, _, errno := unix.RawSyscall(unix.SYS_WRITE, uintptr(s.fd), uintptr(unsafe.Pointer(&s.out)), datagramSize)
		if errno == 0 {
			return nil
		}
		if errno != unix.EAGAIN {
			return errno
		}
		left := time.Until(deadline)
		if left <= 0 {
			return nil
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLOUT}}, int(left.Milliseconds())+1) // The write tells.
	}
}

// read waits for a datagram. Only one goroutine may call it.
func (s *socket) read() ([]byte, error) {
	s.in, s.readErr = make([]byte, datagramSize), nil
	if err := s.waiter.Read(s.tryRead); err != nil {
		return nil, err
	}
	return s.in, s.readErr
}

// readNow reports whether there was anything to read.
func (s *socket) readNow(uintptr) bool {
	n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(s.fd), uintptr(unsafe.Pointer(&s.in[0])), datagramSize)
	switch errno {
	case 0:
		s.in = s.in[:n]
	case unix.EAGAIN:
		return false
	default:
		s.readErr = errno
	}
	return true
}

// close ends a read in progress. Nothing is buffered, so nothing can fail.
func (s *socket) close() {
	_ = s.readable.Close() // It returns once no read can touch fd any more.
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = unix.Close(s.fd)
	s.fd = -1
}
