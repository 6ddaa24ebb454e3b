// Package pcap records MADs, without their keys, in a file that Wireshark
// decodes as InfiniBand.
//
// A transport sees only the MAD, so the headers around it are made up from the
// request's address. The local LID and the checksums are zero.
package pcap

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"os"
	"sync"
	"time"

	"github.com/ibsweep/ibsweep/mad"
)

// Each packet is an ERF record, as in the captures of NVIDIA's ibdump.
const (
	linkTypeERF   = 197
	erfInfiniBand = 21
	erfVarying    = 0x04 // the record is as long as it says
	erfSize       = 16
	maxRecord     = 0xffff // only a reassembled table is longer, and is cut
)

// A File is a capture in progress. It is safe for concurrent use.
type File struct {
	mu   sync.Mutex // guards everything below
	file *os.File   // nil once closed
	w    *bufio.Writer
}

// Create starts a capture, replacing any file at path.
func Create(path string) (*File, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, w: bufio.NewWriterSize(file, 64<<10)}
	const magic, version = 0xa1b2c3d4, 4<<16 | 2
	f.write([]uint32{magic, version, 0, 0, maxRecord, linkTypeERF})
	return f, nil
}

// write leaves any error in f.w, for Close: a full disk must not stop a sweep.
func (f *File) write(data any) { _ = binary.Write(f.w, binary.LittleEndian, data) }

// Close ends the capture and reports the first error in writing it. Transports
// go on working, unrecorded.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	file := f.file
	f.file = nil
	if file == nil {
		return nil
	}
	return cmp.Or(f.w.Flush(), file.Close())
}

func (f *File) record(frame []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return
	}
	frame = frame[:min(len(frame), maxRecord-erfSize)]
	now, size := time.Now(), erfSize+len(frame)
	seconds, nanos := uint32(now.Unix()), uint64(now.Nanosecond())
	f.write([]uint32{seconds, uint32(nanos / 1e3), uint32(size), uint32(size), uint32(nanos << 32 / 1e9), seconds})
	erf := []byte{erfInfiniBand, erfVarying, 0, 0, 0, 0, 0, 0}
	binary.BigEndian.PutUint16(erf[2:], uint16(size))
	binary.BigEndian.PutUint16(erf[6:], uint16(len(frame)))
	f.write(erf)
	f.write(frame)
}

// Wrap returns t with its traffic recorded in f. Closing it closes only t.
func (f *File) Wrap(t mad.Transport) mad.Transport { return &tap{Transport: t, file: f} }

type tap struct {
	mad.Transport
	file *File

	mu     sync.Mutex        // guards recent
	recent [4096]mad.Address // by transaction id, since a reply has no address
}

var fTID = mad.ClassSMP.Header().Field("MadTRID")

func (t *tap) slot(p mad.Packet) *mad.Address {
	return &t.recent[fTID.Get(p)%uint64(len(t.recent))]
}

func (t *tap) Send(to mad.Address, p mad.Packet, timeout time.Duration) error {
	t.mu.Lock()
	*t.slot(p) = to
	t.mu.Unlock()
	t.file.record(frame(to, false, p)) // first, or the reply could precede it
	return t.Transport.Send(to, p, timeout)
}

// Receive records no timeout, which is no packet.
func (t *tap) Receive() (mad.Packet, error) {
	p, err := t.Transport.Receive()
	if err != nil || len(p) == 0 {
		return p, err
	}
	var from mad.Address
	if len(p) >= commonHeader {
		t.mu.Lock()
		from = *t.slot(p)
		t.mu.Unlock()
	}
	t.file.record(frame(from, true, p))
	return p, nil
}
