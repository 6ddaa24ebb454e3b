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
// number, each of which may be zero for any. It fails if there is none.
func (h Host) Ports(adapter string, number mad.PortNum) ([]Port, error) {
	adapters, err := h.Adapters()
	if err != nil {
		return nil, err
	}
	var ports []Port
	var all, ethernet []string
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
			case number != 0 && p.Number != number, p.Plane && adapter == "":
			case p.InfiniBand():
				ports = append(ports, p)
			default:
				ethernet = append(ethernet, p.String())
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
	case len(ethernet) > 0:
		return nil, fmt.Errorf("%w: found only Ethernet ports (%s); set one to InfiniBand or run on a host that has one", ErrNoPort, strings.Join(ethernet, ", "))
	case !slices.Contains(all, adapter) && adapter != "":
		return nil, fmt.Errorf("there is no adapter %q; choose one of %s", adapter, strings.Join(all, ", "))
	}
	return nil, fmt.Errorf("there is no port %d on %s; choose another", number, cmp.Or(adapter, strings.Join(all, ", ")))
}

// Choose returns the best of [Host.Ports]: an Active one, else one with a
// link, else one that is not disabled. Among equals it prefers a port that can
// send SMPs, and then the first.
func (h Host) Choose(adapter string, number mad.PortNum) (Port, error) {
	ports, err := h.Ports(adapter, number)
	if err != nil {
		return Port{}, err
	}
	rank := func(p Port) int {
		if _, err := h.smiPort(p); err != nil {
			return 2*p.rank() + 1
		}
		return 2 * p.rank()
	}
	best := slices.MinFunc(ports, func(p, q Port) int { return cmp.Compare(rank(p), rank(q)) })
	if best.Err != nil {
		return best, fmt.Errorf("%v cannot be read (%w); look for the adapter's errors in dmesg", best, best.Err)
	}
	return best, nil
}

func (p Port) rank() int {
	return slices.Index([]bool{p.State == stateActive, p.Up(), p.Err == nil && p.Phys != physDisabled, p.Err == nil, true}, true)
}

// smiPort returns the port through which p's SMPs go: p, or a plane of its SMI device.
func (h Host) smiPort(p Port) (Port, error) {
	if p.CapMask&capSMDisabled == 0 {
		return p, nil
	}
	if plane, ok := h.partner(p); ok {
		return plane, nil
	}
	return p, noSMI(p)
}

// gsiPort returns the port through which p's other MADs go: p, or the port of
// which it is a plane.
func (h Host) gsiPort(p Port) Port {
	if p.Plane {
		p, _ = h.partner(p)
	}
	return p
}

// partner returns the best port of the other device of an XDR adapter, or else p.
func (h Host) partner(p Port) (best Port, ok bool) {
	adapters, _ := h.Adapters() // p came from there; if they are gone, so is its partner
	best = p
	for _, a := range adapters {
		for _, q := range a.Ports {
			if q.GUID == p.GUID && q.Plane != p.Plane && (!ok || q.rank() < best.rank()) {
				best, ok = q, true
			}
		}
	}
	return best, ok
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
