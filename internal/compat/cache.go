package compat

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// The cache of libibnetdisc is a header, the nodes and then the ports. Its
// numbers are little-endian and its attributes are as on the wire.
const (
	cacheMagic   = 0x8fe7832b
	cacheVersion = 1
)

type cacheHeader struct {
	Magic, Version, Nodes, Ports uint32
	From                         mad.GUID
	Hops                         uint32
}

type cacheNode struct {
	LID           mad.LID // this and the next three are a switch's
	LMC           uint8
	EnhancedPort0 bool
	SwitchInfo    smp.SwitchInfo
	GUID          mad.GUID
	Type          smp.NodeType
	NumPorts      mad.PortNum
	Info          smp.NodeInfo
	Description   [64]byte
	Keys          uint8 // so many of cacheKey follow
}

type cacheKey struct {
	GUID   mad.GUID
	Number mad.PortNum
}

type cachePort struct {
	Key      cacheKey
	External uint8 // the number on a chassis's front panel
	LID      mad.LID
	LMC      uint8
	Info     smp.PortInfo
	Node     mad.GUID
	Linked   bool
	Peer     cacheKey
}

func keyOf(p *discover.Port) cacheKey { return cacheKey{p.GUID, p.Number} }

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func encodeCache(t topology) []byte {
	var nodes, ports bytes.Buffer
	put := func(w *bytes.Buffer, record any) { _ = binary.Write(w, binary.LittleEndian, record) } // a buffer takes all
	header := cacheHeader{Magic: cacheMagic, Version: cacheVersion, Nodes: uint32(len(t.Nodes)), From: t.from.GUID, Hops: uint32(t.hops)}
	for _, n := range t.Nodes {
		record := cacheNode{EnhancedPort0: n.EnhancedPort0, SwitchInfo: orZero(n.SwitchInfo), GUID: n.GUID, Type: n.Type, NumPorts: n.NumPorts, Info: *n.Info}
		copy(record.Description[:], n.Description)
		var keys []cacheKey
		for _, p := range n.Ports {
			if p.Number == 0 {
				record.LID, record.LMC = p.LID, p.LMC
			} else if !known(p) {
				continue
			}
			port := cachePort{Key: keyOf(p), LID: p.LID, LMC: p.LMC, Info: orZero(p.Info), Node: n.GUID, Linked: p.Peer != nil}
			if port.Linked {
				port.Peer = keyOf(p.Peer)
			}
			put(&ports, port)
			keys = append(keys, port.Key)
		}
		record.Keys, header.Ports = uint8(len(keys)), header.Ports+uint32(len(keys))
		put(&nodes, record)
		put(&nodes, keys)
	}
	var head bytes.Buffer
	put(&head, header)
	return slices.Concat(head.Bytes(), nodes.Bytes(), ports.Bytes())
}

func loadCache(path string) (topology, error) {
	file, err := os.Open(path)
	if err != nil {
		return topology{}, err
	}
	defer file.Close()
	t, err := decodeCache(bufio.NewReader(file))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the cache is cut short")
	}
	if err != nil {
		return t, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func decodeCache(r io.Reader) (topology, error) {
	var h cacheHeader
	switch err := binary.Read(r, binary.LittleEndian, &h); {
	case err != nil:
		return topology{}, err
	case h.Magic != cacheMagic:
		return topology{}, errors.New("this is not a file that ibnetdiscover --cache wrote")
	case h.Version != cacheVersion:
		return topology{}, fmt.Errorf("the cache has version %d, not %d", h.Version, cacheVersion)
	case h.Nodes > discover.MaxNodes || h.Ports > discover.MaxPorts:
		return topology{}, discover.ErrTooLarge
	}
	nodes := map[mad.GUID]*discover.Node{}
	for i := range h.Nodes {
		n, err := decodeNode(r)
		if err == nil && nodes[n.GUID] != nil {
			err = fmt.Errorf("%v is there twice", n.GUID)
		}
		if err != nil {
			return topology{}, fmt.Errorf("node %d: %w", i+1, err)
		}
		nodes[n.GUID] = n
	}
	if nodes[h.From] == nil {
		return topology{}, fmt.Errorf("the cache lacks node %v, where its discovery began", h.From)
	}
	t := topology{discover.NewFabric(slices.Collect(maps.Values(nodes))), nodes[h.From], int(h.Hops)}
	return t, decodePorts(r, t.Fabric, h.Ports)
}

func decodeNode(r io.Reader) (*discover.Node, error) {
	var record cacheNode
	if err := binary.Read(r, binary.LittleEndian, &record); err != nil {
		return nil, err
	}
	n := nodeOf(record.Info)
	n.GUID, n.Type, n.NumPorts = record.GUID, record.Type, record.NumPorts
	if n.Type < smp.CA || n.Type > smp.Router || n.NumPorts == 255 {
		return nil, fmt.Errorf("no node has type %d and %d ports", n.Type, n.NumPorts)
	}
	text, _, _ := bytes.Cut(record.Description[:], []byte{0})
	n.Description = smp.Printable(string(text))
	if n.Type == smp.Switch {
		n.SwitchInfo, n.EnhancedPort0 = &record.SwitchInfo, record.EnhancedPort0
		n.AddPort(0).GUID = record.Info.PortGUID()
		n.Port(0).Address = smp.Address{LID: record.LID, LMC: record.LMC}
	}
	// Each port names its node, and older files list ports here that they lack.
	return n, binary.Read(r, binary.LittleEndian, make([]cacheKey, record.Keys))
}

func decodePorts(r io.Reader, f *discover.Fabric, count uint32) error {
	byKey, peers := map[cacheKey]*discover.Port{}, map[*discover.Port]cacheKey{}
	for i := range count {
		var record cachePort
		if err := binary.Read(r, binary.LittleEndian, &record); err != nil {
			return err
		}
		n, number := f.Node(record.Node), record.Key.Number
		if n == nil || number > n.NumPorts || number == 0 && n.Type != smp.Switch {
			return fmt.Errorf("port %d: there is no node %v with a port %d", i+1, record.Node, number)
		}
		p := n.AddPort(number)
		if p.Info != nil {
			return fmt.Errorf("port %d: port %d of %v is there twice", i+1, number, n.GUID)
		}
		record.Info.Layout().Field("Mkey").Set(record.Info[:], 0)
		p.GUID, p.Info, byKey[record.Key] = record.Key.GUID, new(record.Info), p
		if record.Linked {
			peers[p] = record.Peer
		}
	}
	for p := range f.Ports() { // port 0 comes first, as setInfo needs
		if p.Info != nil {
			setInfo(p, *p.Info)
		}
		if key, linked := peers[p]; linked {
			p.Peer = byKey[key]
		}
	}
	return nil
}
