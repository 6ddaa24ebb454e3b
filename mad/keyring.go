package mad

import "maps"

// A Keyring knows which key each port wants. Package keys reads one from files.
type Keyring interface {
	// Key returns the key for requests of a class to the port with that GUID, or
	// 0. The GUID is 0 if nobody knows which port a request will reach.
	Key(class Class, port GUID) Key

	// Neighbor returns the GUID of the port that the subnet manager last saw at
	// the other end of a cable, or 0.
	Neighbor(port GUID, number PortNum) GUID

	// PerPort reports whether M_Keys differ between ports.
	PerPort() bool
}

// PortKeys returns the Client's keyring if M_Keys differ between ports, so that
// a directed route needs its Owner. Otherwise it returns nil.
func (c *Client) PortKeys() Keyring {
	if c.opts.MKey != 0 || c.opts.Keys == nil || !c.opts.Keys.PerPort() {
		return nil
	}
	return c.opts.Keys
}

// SetOwners says which port answers to each LID, and so whose key a request to
// it carries. It replaces what was said before. A discovery calls it.
func (c *Client) SetOwners(owners map[LID]GUID) {
	owners = maps.Clone(owners)
	c.owners.Store(&owners)
}

// key returns the key that req is to carry.
func (c *Client) key(req *Request) Key {
	switch {
	case req.Class.IsSMP() && c.opts.MKey != 0:
		return c.opts.MKey
	case c.opts.Keys == nil:
		return 0
	}
	return c.opts.Keys.Key(req.Class, c.owner(req))
}

// owner returns the GUID of the port that req is believed to reach, or 0.
func (c *Client) owner(req *Request) GUID {
	owners := c.owners.Load()
	switch {
	case req.To.Owner != 0:
		return req.To.Owner
	case req.Class == ClassDirected && req.To.Path.Hops() == 0:
		return c.opts.LocalGUID
	case req.Class != ClassDirected && owners != nil:
		return (*owners)[req.To.LID]
	}
	return 0
}
