package compat

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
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

func encodeCache(t topology) []byte {
	var nodes, ports bytes.Buffer
	put := func(w *bytes.Buffer, record any) { _ = binary.Write(w, binary.LittleEndian, record) } // a buffer takes all
	header := cacheHeader{Magic: cacheMagic, Version: cacheVersion, Nodes: uint32(len(t.Nodes)), From: t.from.GUID, Hops: uint32(t.hops)}
	for _, n := range t.Nodes {
		record := cacheNode{EnhancedPort0: n.EnhancedPort0, SwitchInfo: *cmp.Or(n.SwitchInfo, &smp.SwitchInfo{}), GUID: n.GUID, Type: n.Type, NumPorts: n.NumPorts, Info: *n.Info}
		copy(record.Description[:], n.Description)
		var keys []cacheKey
		for _, p := range n.Ports {
			if p.Number == 0 {
				record.LID, record.LMC = p.LID, p.LMC
			} else if !known(p) {
				continue
			}
			port := cachePort{Key: keyOf(p), LID: p.LID, LMC: p.LMC, Info: *cmp.Or(p.Info, &smp.PortInfo{}), Node: n.GUID, Linked: p.Peer != nil}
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
	var b discover.Builder
	for i := range h.Nodes {
		if err := decodeNode(r, &b); err != nil {
			return topology{}, fmt.Errorf("node %d: %w", i+1, err)
		}
	}
	from := b.Node(h.From)
	if from == nil {
		return topology{}, fmt.Errorf("the cache lacks node %v, where its discovery began", h.From)
	}
	if err := decodePorts(r, &b, h.Ports); err != nil {
		return topology{}, err
	}
	f, err := b.Fabric()
	if err != nil {
		return topology{}, err
	}
	for p := range f.Ports() { // port 0 comes first, as setInfo needs
		if p.Info != nil {
			setInfo(p, *p.Info)
		}
	}
	return topology{f, from, int(h.Hops)}, nil
}

func decodeNode(r io.Reader, b *discover.Builder) error {
	var record cacheNode
	if err := binary.Read(r, binary.LittleEndian, &record); err != nil {
		return err
	}
	description, _, _ := bytes.Cut(record.Description[:], []byte{0})
	n, err := b.AddNode(discover.Node{
		GUID: record.GUID, SystemGUID: record.Info.SystemGUID(), Type: record.Type, Device: record.Info.Device(),
		NumPorts: record.NumPorts, Description: string(description), Info: &record.Info,
	})
	if err != nil {
		return fmt.Errorf("no node has such a record: %w", err)
	}
	if n.Type == smp.Switch {
		n.SwitchInfo, n.EnhancedPort0 = &record.SwitchInfo, record.EnhancedPort0
		management, err := b.AddPort(n, 0)
		if err != nil {
			return err
		}
		management.GUID = record.Info.PortGUID()
		management.Address = smp.Address{LID: record.LID, LMC: record.LMC}
	}
	// Each port names its node, and older files list ports here that they lack.
	return binary.Read(r, binary.LittleEndian, make([]cacheKey, record.Keys))
}

func decodePorts(r io.Reader, b *discover.Builder, count uint32) error {
	byKey := map[cacheKey]*discover.Port{}
	for i := range count {
		var record cachePort
		if err := binary.Read(r, binary.LittleEndian, &record); err != nil {
			return err
		}
		n, number := b.Node(record.Node), record.Key.Number
		if n == nil || number == 0 && n.Type != smp.Switch {
			return fmt.Errorf("port %d: there is no node %v with a port %d", i+1, record.Node, number)
		}
		p, err := b.AddPort(n, number)
		switch {
		case err != nil:
			return fmt.Errorf("port %d: there is no node %v with a port %d: %w", i+1, record.Node, number, err)
		case p.Info != nil:
			return fmt.Errorf("port %d: port %d of %v is there twice", i+1, number, n.GUID)
		}
		record.Info.Layout().Field("Mkey").Set(record.Info[:], 0)
		p.GUID, p.Info = record.Key.GUID, new(record.Info)
		// A link is made by its later end, so one whose other end has no record is left out.
		if peer := byKey[record.Peer]; record.Linked && peer != nil {
			if err := b.Link(p, peer); err != nil {
				return fmt.Errorf("port %d: %w", i+1, err)
			}
		}
		byKey[record.Key] = p
	}
	return nil
}

// setInfo decodes info into p, with a switch's address from its port 0.
func setInfo(p *discover.Port, info smp.PortInfo) {
	p.Info, p.Address = &info, p.Addressed().Address
	if p.Addressed() == p {
		p.Address = info.Address()
	}
	p.Link = info.Link(p.Capabilities)
}
