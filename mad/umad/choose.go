package umad

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
)

// Why a host cannot reach a fabric. Each error of this package is one sentence
// with the cause and the remedy. Lack of permission wraps [os.ErrPermission].
var (
	ErrNoPort  = errors.New("no InfiniBand port")
	ErrNoSMI   = errors.New("no access to subnet management")
	ErrRemoved = errors.New("the adapter is gone")
)

// Ports returns the InfiniBand ports that match an adapter's name and a port
// number, each of which may be zero for any. Without a name it returns only
// rails. It fails if there is none.
func (h Host) Ports(adapter string, number mad.PortNum) ([]Port, error) {
	adapters, err := h.Adapters()
	if err != nil {
		return nil, err
	}
	var ports []Port
	var all, ethernet, others []string
	var broken error
	for _, a := range adapters {
		all = append(all, a.Name)
		if adapter != "" && a.Name != adapter {
			continue
		}
		if len(a.Ports) == 0 {
			broken = cmp.Or(broken, a.Err)
		}
		for _, p := range a.Ports {
			switch {
			case number != 0 && p.Number != number:
			case !p.InfiniBand():
				ethernet = append(ethernet, p.String())
			case p.Role == Rail || adapter != "":
				ports = append(ports, p)
			case !p.Plane:
				others = append(others, p.whyNoRail())
			}
		}
	}
	switch {
	case len(ports) > 0:
		return ports, nil
	case len(adapters) == 0:
		return nil, fmt.Errorf("%w: this host has no adapter in /sys/class/infiniband; load its driver (modprobe mlx5_ib) or run on a cluster node", ErrNoPort)
	case broken != nil:
		return nil, fmt.Errorf("%w can be read (%w); look for the adapter's errors in dmesg", ErrNoPort, broken)
	case len(others) > 0:
		return nil, fmt.Errorf("%w is on the cluster's fabric (%s); run on a host that has one, or choose one of these by name", ErrNoPort, strings.Join(others, ", "))
	case len(ethernet) > 0:
		return nil, fmt.Errorf("%w: found only Ethernet ports (%s); set one to InfiniBand or run on a host that has one", ErrNoPort, strings.Join(ethernet, ", "))
	case !slices.Contains(all, adapter) && adapter != "":
		return nil, fmt.Errorf("there is no adapter %q; choose one of %s", adapter, strings.Join(all, ", "))
	}
	return nil, fmt.Errorf("there is no port %d on %s; choose another", number, cmp.Or(adapter, strings.Join(all, ", ")))
}

// Choose returns the best of [Host.Ports]: an Active one, else one with a
// link, else one that is not disabled. Among equals it prefers a port that can
// send SMPs, and then the first. A container may list more ports than it was
// given, so those whose device file exists come before all others.
func (h Host) Choose(adapter string, number mad.PortNum) (Port, error) {
	ports, err := h.Ports(adapter, number)
	if err != nil {
		return Port{}, err
	}
	given := slices.DeleteFunc(slices.Clone(ports), func(p Port) bool { return !h.hasDeviceFile(p) })
	if len(given) > 0 {
		ports = given
	}
	rank := func(p Port) int {
		if p.sendsSMPs() || h.Planes(p) != nil {
			return 2 * p.rank()
		}
		return 2*p.rank() + 1
	}
	best := slices.MinFunc(ports, func(p, q Port) int { return cmp.Compare(rank(p), rank(q)) })
	if best.Err != nil {
		return best, fmt.Errorf("%v cannot be read (%w); look for the adapter's errors in dmesg", best, best.Err)
	}
	return best, nil
}

// rank is lower for a port that is more likely to reach the fabric.
func (p Port) rank() int {
	switch {
	case p.State == stateActive:
		return 0
	case p.Up():
		return 1
	case p.Err != nil:
		return 4
	case p.Phys == physDisabled:
		return 3
	}
	return 2
}

// Planes returns the planes of a rail of an XDR adapter, which are the ports of
// its SMI device, or nil. [Host.Open] on one sends SMPs through that plane.
//
// The kernel gives each plane the state and rate of the whole port, so only a MAD
// can tell which plane has a link. Older kernels repeat its error counters too.
func (Host) Planes(p Port) []Port {
	if p.group == nil || p.Plane {
		return nil
	}
	return p.group.ports(true)
}

// smiPort returns the port through which p's SMPs go: p, or a plane of its SMI device.
func (h Host) smiPort(p Port) (Port, error) {
	if p.sendsSMPs() {
		return p, nil
	}
	planes := h.Planes(p)
	if planes == nil {
		return p, noSMI(p)
	}
	return bestOf(planes), nil
}

// gsiPort returns the port through which p's other MADs go: p, or the port of
// which it is a plane.
func (Host) gsiPort(p Port) Port {
	if p.group == nil || !p.Plane {
		return p
	}
	return bestOf(p.group.ports(false))
}

func bestOf(ports []Port) Port {
	return slices.MinFunc(ports, func(p, q Port) int { return cmp.Compare(p.rank(), q.rank()) })
}

func (h Host) hasDeviceFile(p Port) bool {
	path, err := h.device(p)
	return err == nil && exists(path)
}

func noSMI(p Port) error {
	return fmt.Errorf("%v has %w: on a virtual function, run on the hypervisor instead; on an XDR adapter, add its SMI device (rdma dev add smi0 type SMI parent %s)", p, ErrNoSMI, p.Adapter)
}

// device returns the path of p's character device.
func (h Host) device(p Port) (string, error) {
	const abi = "5"
	dir := h.path("sys/class/infiniband_mad")
	switch version, err := readLine(dir, "abi_version"); {
	case err != nil:
		return "", errors.New("the ib_umad kernel module is not loaded; run modprobe ib_umad")
	case version != abi:
		return "", fmt.Errorf("ib_umad has interface version %s; use a kernel that has version %s", version, abi)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		// Never issmN: opening that announces a subnet manager on the port.
		name := entry.Name()
		if strings.HasPrefix(name, "umad") && optional(dir, name+"/ibdev") == p.Adapter && number(dir, name+"/port") == uint64(p.Number) {
			return h.path("dev/infiniband", name), nil
		}
	}
	return "", fmt.Errorf("%v has no umad device; reload ib_umad or choose another port", p)
}
