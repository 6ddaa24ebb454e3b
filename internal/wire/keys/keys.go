// Package keys reads the files in which a subnet manager keeps its keys, and
// says which key belongs to which port.
//
// No error and no formatted value reveals a key.
package keys

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/mad"
)

// The limits leave room for the files of the largest subnet.
const (
	maxKeyFileSize   = 16 * textfile.MB
	maxNeighborsSize = 64 * textfile.MB
)

// A Ring is a [mad.Keyring]. The zero Ring and a nil one hold no key.
type Ring struct {
	management, vendor table
	neighbors          map[cableEnd]mad.GUID
}

// A table holds one class's keys: either one for all ports, or each port's own.
type table struct {
	shared mad.Key
	byPort map[mad.GUID]mad.Key
}

func (t table) key(port mad.GUID) mad.Key {
	if t.byPort == nil {
		return t.shared
	}
	return t.byPort[port]
}

// Load reads a file of M_Keys and one of vendor keys. Either path may be empty.
// A file holds one key for the whole fabric or, as guid2mkey and guid2vskey do,
// a port's GUID and its key on each line.
//
// If M_Keys differ between ports, OpenSM's file "neighbors" is read too, where
// it lies beside them.
func Load(mKeyPath, vendorKeyPath string) (*Ring, error) {
	ring := new(Ring)
	var err error
	if ring.management, err = loadTable(mKeyPath); err != nil {
		return nil, err
	}
	if ring.vendor, err = loadTable(vendorKeyPath); err != nil {
		return nil, err
	}
	ring.management = ring.management.merged()
	if !ring.PerPort() {
		return ring, nil
	}
	ring.neighbors, err = textfile.Load(filepath.Join(filepath.Dir(mKeyPath), "neighbors"), maxNeighborsSize, readNeighbors)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return ring, nil
}

func loadTable(path string) (table, error) {
	if path == "" {
		return table{}, nil
	}
	return textfile.Load(path, maxKeyFileSize, readTable)
}

// merged returns t as one key for the whole fabric, if all its ports have the
// same. That is what OpenSM writes when it is given a single m_key, and it
// gives that key to the ports that join later too. Key 0 does not count: OpenSM
// leaves it for a port that it has not set.
func (t table) merged() table {
	only := t.shared
	for _, key := range t.byPort {
		if only = cmp.Or(only, key); key != 0 && key != only {
			return t
		}
	}
	return table{shared: only}
}

// Key implements [mad.Keyring].
func (r *Ring) Key(class mad.Class, port mad.GUID) mad.Key {
	switch {
	case r == nil:
		return 0
	case class.IsSMP():
		return r.management.key(port)
	case class == mad.ClassMellanox:
		return r.vendor.key(port)
	}
	return 0
}

// Neighbor implements [mad.Keyring].
func (r *Ring) Neighbor(port mad.GUID, number mad.PortNum) mad.GUID {
	if r == nil {
		return 0
	}
	return r.neighbors[cableEnd{port, number}]
}

// PerPort implements [mad.Keyring].
func (r *Ring) PerPort() bool { return r != nil && r.management.byPort != nil }

// Format implements [fmt.Formatter]. Without it, fmt would print the keys in
// unexported fields as plain numbers.
func (Ring) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte("<keys>")) }
