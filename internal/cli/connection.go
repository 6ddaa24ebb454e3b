package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A connection is an open local port.
type connection struct {
	*mad.Client
	source string      // the port's name
	others []localPort // the host's other ports that have a link
}

// choose returns the best of the ports that the flags allow, and the host's
// other ports that have a link.
func (f *fabricFlags) choose() (best localPort, others []localPort, err error) {
	if f.simulated() {
		ports, err := f.localPorts()
		if err != nil {
			return best, nil, err
		}
		return ports[0], ports[1:], nil
	}
	chosen, err := f.host.Choose(f.adapter, mad.PortNum(f.port))
	all, _ := f.host.Ports("", 0) // Choose has said why there are none
	for _, p := range all {
		if p.Up() && p.GUID != chosen.GUID {
			others = append(others, f.realPort(p))
		}
	}
	return f.realPort(chosen), others, err
}

// connect opens the best local port, which must have a link.
func (f *fabricFlags) connect(cmd *cobra.Command) (*connection, error) {
	port, others, err := f.choose()
	if err != nil {
		return nil, err
	}
	if p := port.sysfs; p != nil && !p.Up() {
		return nil, fmt.Errorf("%v is down (%v); check its cable and its switch port, or choose another with --ca and --port", p, smp.PhysState(p.Phys))
	}
	client, err := f.client(port)
	if err != nil {
		return nil, err
	}
	ctx, cancel := f.reading(cmd.Context())
	defer cancel()
	f.sl.askSA(ctx, cmd, client, port)
	return &connection{client, port.name, others}, nil
}

// close ends the connection. Nothing is lost if that fails.
func (c *connection) close() { _ = c.Close() }

// unswept names the host's ports that are on another subnet than fabric.
func (c *connection) unswept(fabric *discover.Fabric) (names []string) {
	if len(c.others) == 0 {
		return nil
	}
	seen := map[mad.GUID]bool{}
	for p := range fabric.Ports() {
		seen[p.GUID] = true
	}
	for _, p := range c.others {
		if !seen[p.guid] {
			names = append(names, p.name)
		}
	}
	return names
}
