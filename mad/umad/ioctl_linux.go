package umad

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// enablePKey makes the header 64 bytes long. It must precede the first registration.
func enablePKey(f *os.File) error {
	return ioctl(f, enablePKeyOn(runtime.GOARCH), nil)
}

func register(f *os.File, r *registration) error {
	return ioctl(f, registerAgent, unsafe.Pointer(r))
}

// ioctl avoids File.Fd, after which Close would no longer end a Read.
func ioctl(f *os.File, request uintptr, arg unsafe.Pointer) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var errno unix.Errno
	err = conn.Control(func(fd uintptr) {
		_, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(arg))
	})
	if errno != 0 {
		return errno
	}
	return err
}
