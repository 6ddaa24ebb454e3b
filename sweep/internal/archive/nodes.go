package archive

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/fnv"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A nodeID is a row of the table of nodes, or 0 for none.
type nodeID int64

// A portKey is how the tables name a port.
type portKey struct {
	node nodeID
	port mad.PortNum
}

// findNode returns the row with that key, or 0.
func (t *Tx) findNode(key string) nodeID {
	id, known := t.nodeIDs[key]
	if !known && t.row(`SELECT id FROM nodes WHERE guid = ?`, args{key}, &id) {
		t.nodeIDs[key] = id
	}
	return id
}

// nodeOf returns the row of an end's node, which it adds if need be.
func (t *Tx) nodeOf(e health.End) nodeID {
	key := e.GUID.String()
	switch {
	case e.GUID == 0 && e.Name == "":
		return 0
	case e.GUID == 0:
		key = e.Name
	}
	if id := t.findNode(key); id != 0 {
		return id
	}
	return nodeID(t.exec(`INSERT INTO nodes (guid, name) VALUES (?, ?)`, args{key, e.Name}))
}

// A nodeRow is a node as the table has it. One that only events have named lacks the details.
type nodeRow struct {
	key, name, description, kind, system string
	device                               smp.Device
	ports                                mad.PortNum
}

func rowOf(n *discover.Node) nodeRow {
	return nodeRow{
		key: n.GUID.String(), name: n.Name(), description: n.Description, kind: n.Type.String(),
		system: n.SystemGUID.String(), device: n.Device, ports: n.NumPorts,
	}
}

func (r nodeRow) node() discover.Node {
	n := discover.Node{Type: smp.CA, Description: cmp.Or(r.description, r.name), Device: r.device, NumPorts: r.ports}
	if n.Name() != r.name {
		n.Alias = r.name
	}
	// What does not parse stays unknown.
	_ = n.GUID.UnmarshalText([]byte(r.key))
	_ = n.SystemGUID.UnmarshalText([]byte(r.system))
	if n.Type.UnmarshalText([]byte(r.kind)) != nil {
		n.Type = smp.CA
	}
	return n
}

func (t *Tx) nodes() map[nodeID]nodeRow {
	all := map[nodeID]nodeRow{}
	var id nodeID
	var r nodeRow
	t.each(`SELECT id, guid, name, ifnull(description, ''), ifnull(type, ''), ifnull(system_guid, ''),
			ifnull(vendor, 0), ifnull(device, 0), ifnull(ports, 0) FROM nodes`, nil,
		args{&id, &r.key, &r.name, &r.description, &r.kind, &r.system, &r.device.Vendor, &r.device.ID, &r.ports},
		func() { all[id], t.nodeIDs[r.key] = r, id })
	return all
}

func (t *Tx) cables() map[portKey]portKey {
	all := map[portKey]portKey{}
	var a, b portKey
	t.each(`SELECT node, port, peer, peer_port FROM cables`, nil, args{&a.node, &a.port, &b.node, &b.port}, func() { all[a] = b })
	return all
}

// Describe records the name and model of n.
func (t *Tx) Describe(n *discover.Node) {
	r := rowOf(n)
	var id nodeID
	t.row(`INSERT INTO nodes (guid, name, description, type, system_guid, vendor, device, ports) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
			ON CONFLICT (guid) DO UPDATE SET name = ?2, description = ?3, type = ?4, system_guid = ?5, vendor = ?6, device = ?7, ports = ?8
			RETURNING id`,
		args{r.key, r.name, r.description, r.kind, r.system, r.device.Vendor, r.device.ID, r.ports}, &id)
	t.nodeIDs[r.key] = id
}

// SetCabling makes f the cabling that targets are looked up in. Nodes that it lacks stay known.
func (t *Tx) SetCabling(f *discover.Fabric) {
	const task = "cabling"
	digest := digestOf(f)
	if t.Progress(task) == digest {
		return
	}
	t.SetProgress(task, digest)
	nodes, stale := t.nodes(), t.cables()
	ids := make(map[*discover.Node]nodeID, len(f.Nodes))
	for _, n := range f.Nodes {
		r := rowOf(n)
		if nodes[t.nodeIDs[r.key]] != r {
			t.Describe(n)
		}
		ids[n] = t.nodeIDs[r.key]
	}
	for p := range f.Links() {
		a, b := portKey{ids[p.Node], p.Number}, portKey{ids[p.Peer.Node], p.Peer.Number}
		if stale[a] != b {
			t.exec(`REPLACE INTO cables VALUES (?, ?, ?, ?)`, args{a.node, a.port, b.node, b.port})
		}
		delete(stale, a)
	}
	for a := range stale {
		t.exec(`DELETE FROM cables WHERE node = ? AND port = ?`, args{a.node, a.port})
	}
}

// HasCabling reports whether [Tx.SetCabling] has been given any.
func (t *Tx) HasCabling() bool { return t.row(`SELECT node FROM cables LIMIT 1`, nil, new(nodeID)) }

// digestOf lets a run skip the comparison with the tables when nothing was recabled.
func digestOf(f *discover.Fabric) int64 {
	sum := fnv.New64a()
	var text []byte
	for _, n := range f.Nodes {
		text = fmt.Appendf(text[:0], "%d %s\x00%s\x00%d", uint64(n.GUID), n.Description, n.Alias, n.NumPorts)
		for _, p := range n.Ports {
			if p.Peer != nil {
				text = append(text, byte(p.Number), byte(p.Peer.Number))
				text = binary.LittleEndian.AppendUint64(text, uint64(p.Peer.Node.GUID))
			}
		}
		sum.Write(text)
	}
	return int64(sum.Sum64())
}

// Graph adds to b, which must be empty, every node that the history knows, with
// every port that can have events, and the cabling.
func (t *Tx) Graph(b *discover.Builder) {
	nodes := map[nodeID]*discover.Node{}
	for id, r := range t.nodes() {
		like := r.node()
		if like.GUID == 0 {
			continue
		}
		if r.kind == "" {
			t.row(`SELECT max((SELECT ifnull(max(port), 0) FROM events WHERE node = ?1), (SELECT ifnull(max(peer_port), 0) FROM events WHERE peer = ?1))`,
				args{id}, &like.NumPorts)
		}
		n, err := b.AddNode(like)
		for number := mad.PortNum(1); err == nil && number <= like.NumPorts; number++ {
			_, err = b.AddPort(n, number)
		}
		if err != nil {
			t.err = cmp.Or(t.err, err)
			return
		}
		nodes[id] = n
	}
	portAt := func(key portKey) *discover.Port {
		if nodes[key.node] == nil {
			return nil
		}
		return nodes[key.node].Port(key.port)
	}
	for near, far := range t.cables() {
		if p, peer := portAt(near), portAt(far); p != nil && peer != nil {
			t.err = cmp.Or(t.err, b.Link(p, peer))
		}
	}
}
