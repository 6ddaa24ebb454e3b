package compat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
)

var (
	adapterKinds    = counted("CA", "Switch", "Router").of
	sysfsStates     = counted("Down", "Initializing", "Armed", "Active").of
	sysfsPhysStates = physStates.with(0, "No state change").of
)

func sysfsWord(names map[uint64]string, v uint8) string { return cmp.Or(names[uint64(v)], "???") }

func ibstat(s *invocation) func([]string) error {
	names := s.flags.BoolP("list_of_cas", "l", false, "only the adapters' names")
	short := s.flags.BoolP("short", "s", false, "leave out the ports")
	guids := s.flags.BoolP("port_list", "p", false, "only the ports' GUIDs")
	return func(args []string) error {
		adapters, err := s.adapters(args)
		if err != nil {
			return err
		}
		var broken []error
		for _, a := range adapters {
			switch {
			case *guids:
				for _, p := range a.Ports {
					if p.GUID != 0 {
						s.printf("%v\n", p.GUID)
					}
				}
			case *names:
				s.printf("%s\n", a.Name)
			case a.Err != nil: // it must not hide the others
				broken = append(broken, fmt.Errorf("%s cannot be read: %w", a.Name, a.Err))
			case len(args) > 1 && !*short:
				return s.printOnePort(a, args[1])
			default:
				s.printAdapter(a, !*short)
			}
		}
		return errors.Join(broken...)
	}
}

// adapters returns the one named in args, or all.
func (s *invocation) adapters(args []string) ([]umad.Adapter, error) {
	if s.env.Simulated {
		return nil, errors.New("it reads this host's sysfs, which no simulator has")
	}
	adapters, err := s.env.Host.Adapters()
	if err != nil || len(args) == 0 {
		slices.SortFunc(adapters, func(a, b umad.Adapter) int { return cmp.Compare(a.Name, b.Name) })
		return adapters, err
	}
	i := slices.IndexFunc(adapters, func(a umad.Adapter) bool { return a.Name == args[0] })
	if i < 0 {
		return nil, fmt.Errorf("there is no adapter %q", args[0])
	}
	return adapters[i : i+1], nil
}

func (s *invocation) printAdapter(a umad.Adapter, withPorts bool) {
	var highest mad.PortNum
	for _, p := range a.Ports {
		highest = p.Number
	}
	s.printf("%s '%s'\n\t%[1]s type: %[3]s\n\tNumber of ports: %d\n", sysfsWord(adapterKinds, a.NodeType), a.Name, a.Model, highest)
	s.printf("\tFirmware version: %s\n\tHardware version: %s\n\tNode GUID: %v\n\tSystem image GUID: %v\n", a.Firmware, a.Revision, a.GUID, a.SystemGUID)
	for _, p := range a.Ports {
		if withPorts {
			s.printPort(p, "\t")
		}
	}
}

func (s *invocation) printOnePort(a umad.Adapter, text string) error {
	wanted, err := number[mad.PortNum](text)
	i := slices.IndexFunc(a.Ports, func(p umad.Port) bool { return p.Number == wanted })
	if err != nil || i < 0 {
		return fmt.Errorf("%s has no port %s", a.Name, text)
	}
	s.printf("%s: '%s'\n", sysfsWord(adapterKinds, a.NodeType), a.Name)
	s.printPort(a.Ports[i], "")
	return nil
}

func (s *invocation) printPort(p umad.Port, indent string) {
	rate, _, _ := strings.Cut(cmp.Or(p.Rate, "0"), " ")
	if strings.HasSuffix(p.Rate, "FDR10)") {
		rate += " (FDR10)"
	}
	lines := fmt.Sprintf("State: %s\nPhysical state: %s\nRate: %s\nBase lid: %d\nLMC: %d\nSM lid: %d\nCapability mask: 0x%08x\nPort GUID: %v\nLink layer: %s\n",
		sysfsWord(sysfsStates, p.State), sysfsWord(sysfsPhysStates, p.Phys), rate, p.LID, p.LMC, p.SMLID, p.CapMask, p.GUID, p.LinkLayer)
	s.printf("%sPort %d:\n", indent, p.Number)
	for line := range strings.Lines(lines) {
		s.printf("%s%s", indent+indent, line)
	}
}
