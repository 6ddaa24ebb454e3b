package sweep

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
)

// The sections of the physical layer.
const (
	SectionPHY       Section = "phy"       // bit error rates and modules
	SectionDiagnosis Section = "diagnosis" // the firmware's view of a link, and the map of its lanes
)

// phyCollector reads the bit errors and the module of each cable end. Of a port
// that has lost its link and still holds a module, it asks the firmware why.
var phyCollector = collector{
	SectionInfo: SectionInfo{
		Section: SectionPHY, What: "error rates or modules", Query: "register",
		Usage: "read bit error rates and modules, even if --quick, --skip or the configuration leaves them out", Class: mad.ClassMellanox,
	},
	wants: func(r *runner) func(*discover.Port) bool {
		return func(p *discover.Port) bool {
			return r.snapshot.Reading(p) != nil && (r.opts.Uncabled || r.snapshot.HadCable(p.ID()))
		}
	},
	readPorts: collectPHY,
}

// diagnosisCollector spends eight more queries on each suspect port. They only explain
// an existing finding, so a failure is recorded but gets no finding of its own.
var diagnosisCollector = collector{
	SectionInfo: SectionInfo{Section: SectionDiagnosis, Advisory: true, Class: mad.ClassMellanox},
	wants: func(r *runner) func(*discover.Port) bool {
		suspect := map[discover.PortID]bool{}
		for _, id := range r.opts.Suspects(r.snapshot) {
			suspect[id] = true
		}
		return func(p *discover.Port) bool {
			reading := r.snapshot.Reading(p)
			return suspect[p.ID()] && reading.Outcome(SectionPHY) == WasRead && reading.PHY != nil
		}
	},
	readPorts: collectDiagnoses, late: true,
}

// A registerReader asks one agent for registers.
type registerReader struct {
	*agent
	registers *mlx.Agent
	unopened  Reason // why registers is nil
}

func openRegisters(a *agent, ports []*discover.Port) *registerReader {
	r := &registerReader{agent: a}
	n := ports[0].Node
	if !n.Device.IsMellanox() {
		r.unopened = Refused
		return r
	}
	r.unopened = r.query(func() error {
		info, err := a.generalInfo(n)
		switch {
		case err != nil:
		case n.Type == smp.Switch:
			r.registers, err = mlx.OpenSwitch(a.ctx, a.client, a.lid, info, portsWithModules(n))
		default:
			r.registers, err = mlx.OpenAdapter(a.client, a.lid, info)
		}
		return err
	})
	return r
}

// portsWithModules returns the ports of a switch that must hold one or, if none
// is known, all that could.
func portsWithModules(n *discover.Node) []mad.PortNum {
	var cabled, external []mad.PortNum
	for _, p := range n.Ports {
		if p.Internal() || p.Backplane() {
			continue
		}
		external = append(external, p.Number)
		if p.Cabled() {
			cabled = append(cabled, p.Number)
		}
	}
	if cabled == nil {
		return external
	}
	return cabled
}

func (r *registerReader) query(read func() error) Reason {
	if r.unopened != "" {
		return r.unopened
	}
	return r.ask(read)
}

// registerPort returns p as the registers know it.
func registerPort(p *discover.Port) mlx.Port {
	port := mlx.Port{Number: p.Number}
	if p.Cabled() {
		port.Width = cmp.Or(p.LinkRate().Width, 4)
	}
	if p.Planes() != nil || isLonePlane(p) {
		port.Plane = uint8(p.Number)
	}
	return port
}

// isLonePlane reports whether p is the only plane of its port that was reached.
// The ports of an adapter without planes have a GUID each.
func isLonePlane(p *discover.Port) bool {
	const connectX8, connectX9 = 0x1023, 0x1025
	n := p.Node
	hasOwnGUID := func(other *discover.Port) bool { return other.GUID != 0 && other.GUID != p.GUID }
	if n.Type != smp.CA || n.NumPorts < 2 || slices.ContainsFunc(n.Ports, hasOwnGUID) {
		return false
	}
	return n.Device.ID == connectX8 || n.Device.ID == connectX9 || p.Peer != nil && p.Peer.Node.Device.IsMultiPlane()
}

func collectPHY(a *agent, ports []*discover.Port) {
	r := openRegisters(a, ports)

	// Read all the error counts first, so that a module that hangs cannot cost any.
	readings := make([]*mlx.Physical, len(ports))
	reasons := make([]Reason, len(ports))
	for i, p := range ports {
		phy := new(mlx.Physical)
		readings[i] = phy
		if !p.Cabled() {
			continue
		}
		reasons[i] = r.query(func() (err error) {
			phy.Counts, phy.LaneErrors, err = r.registers.Counts(a.ctx, registerPort(p))
			return err
		})
	}
	for i, p := range ports {
		phy, reason := readings[i], reasons[i]
		if reason == "" || reason == Refused {
			// A cable end that offers error counts but no module page counts as fully read.
			if failure := r.readModule(p, phy); failure != Refused || !p.Cabled() {
				reason = cmp.Or(failure, reason)
			}
		}
		a.store(p, optionalOutcome(reason), func(reading *Reading) {
			if phy.Counts != (mlx.Counts{}) || phy.Module != nil {
				reading.PHY = phy
			}
		})
	}
}

func (r *registerReader) readModule(p *discover.Port, phy *mlx.Physical) Reason {
	if p.Backplane() {
		return ""
	}
	if earlier := r.steady(p); r.opts.KeepModules && earlier.Outcome(SectionPHY) == WasRead && earlier.PHY != nil {
		phy.Module = earlier.PHY.Module
		return ""
	}
	return r.query(func() (err error) {
		phy.Module, err = r.registers.Module(r.ctx, registerPort(p), false)
		if err == nil && phy.Module != nil && !p.Cabled() {
			phy.Diagnosis, err = r.registers.Diagnose(r.ctx, registerPort(p))
		}
		return err
	})
}

func collectDiagnoses(a *agent, ports []*discover.Port) {
	r := openRegisters(a, ports)
	for _, p := range ports {
		phy := *a.reading(p).PHY
		var reason Reason
		if phy.Diagnosis == nil {
			reason = r.query(func() (err error) {
				phy.Diagnosis, err = r.registers.Diagnose(a.ctx, registerPort(p))
				return err
			})
		}
		if m := phy.Module; m != nil && !m.Mapped && hasLanes(m) {
			failure := r.query(func() error {
				mapped, err := r.registers.Module(a.ctx, registerPort(p), true)
				if mapped != nil && mapped.Mapped {
					phy.Module = mapped
				}
				return err
			})
			reason = cmp.Or(reason, failure)
		}
		a.store(p, optionalOutcome(reason), func(reading *Reading) { reading.PHY = &phy })
	}
}

// hasLanes reports whether m measures its lanes, even if none of them is lit.
func hasLanes(m *mlx.Module) bool {
	return len(m.Slots) > 0 || m.RxPower().Limited() || m.TxPower().Limited()
}
