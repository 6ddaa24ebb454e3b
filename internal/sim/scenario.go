package sim

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

//go:embed demo.yaml
var demo []byte

// A scenario is a topology and what is wrong with it. Edits apply in order.
type scenario struct {
	Topology string   `yaml:"topology"` // a file, relative to the scenario
	FatTree  *FatTree `yaml:"fattree"`
	Host     string   `yaml:"host"` // a target: the local ports
	NoSM     bool     `yaml:"no_sm"`
	MinHop   bool     `yaml:"minhop"`
	Faults   Faults   `yaml:"faults"`
	Edits    []edit   `yaml:"edits"`
}

// An edit changes the nodes or ports that a target matches.
type edit struct {
	Match string `yaml:"match"`
	Node  Node   `yaml:",inline"`
	Port  Port   `yaml:",inline"`

	Description  *string           `yaml:"description"`
	Device       *uint16           `yaml:"device"`
	LID          *mad.LID          `yaml:"lid"`
	SMLID        *mad.LID          `yaml:"sm_lid"`
	PortCaps     *smp.Capabilities `yaml:"port_capabilities"`
	Unplug       bool              `yaml:"unplug"`
	Disable      bool              `yaml:"disable"`       // this end, which takes the link down
	Plug         string            `yaml:"plug"`          // a target: the port to cable this one to
	State        smp.State         `yaml:"state"`         // of both ends
	Width        smp.Width         `yaml:"width"`         // of both ends
	Speed        smp.Speed         `yaml:"speed"`         // of both ends
	EnabledWidth smp.Width         `yaml:"enabled_width"` // the best of this end
	EnabledSpeed smp.Speed         `yaml:"enabled_speed"`
}

// Load returns the fabric that name stands for: "demo", a scenario whose name
// ends in .yaml or .yml, or else an ibnetdiscover file.
func Load(name string) (*Fabric, error) {
	const maxScenario = textfile.MB
	if name == "demo" {
		return Parse(demo, "")
	}
	if ext := strings.ToLower(filepath.Ext(name)); ext != ".yaml" && ext != ".yml" {
		g, err := topofile.ReadFile(name)
		if err != nil {
			return nil, err
		}
		return New(g)
	}
	text, err := textfile.Load(name, maxScenario, func(r io.Reader, name string) ([]byte, error) {
		return textfile.ReadAll(r, name, maxScenario)
	})
	if err != nil {
		return nil, err
	}
	f, err := Parse(text, filepath.Dir(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

// Parse builds the fabric of a scenario whose files are relative to dir.
func Parse(text []byte, dir string) (*Fabric, error) {
	// The strict pass finds unknown keys. The edits are then decoded again, each
	// over what it changes, so that keys left out keep their values.
	var s scenario
	strict := yaml.NewDecoder(bytes.NewReader(text))
	strict.KnownFields(true)
	var raw struct{ Edits []yaml.Node }
	if err := cmp.Or(strict.Decode(&s), yaml.Unmarshal(text, &raw)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	g, err := s.graph(dir)
	if err != nil {
		return nil, err
	}
	f, err := New(g)
	if err != nil {
		return nil, err
	}
	f.Faults, f.MinHop = s.Faults, s.MinHop
	index := target.NewIndex(g)
	for i, e := range s.Edits {
		if err := f.apply(index, e, &raw.Edits[i]); err != nil {
			return nil, fmt.Errorf("line %d: %w", raw.Edits[i].Line, err)
		}
	}
	if s.NoSM {
		f.Unmanage()
	}
	if s.Host != "" {
		if f.Local, err = find(index, s.Host); err != nil {
			return nil, err
		}
		if f.Local[0].Node.Type == smp.Switch {
			f.Local = f.Local[0].Node.Ports[:1]
		}
	}
	return f, nil
}

func (s scenario) graph(dir string) (*discover.Fabric, error) {
	switch {
	case s.FatTree != nil:
		usual := smp.HDR
		if s.FatTree.Planes > 1 {
			usual = smp.XDR
		}
		s.FatTree.Speed = cmp.Or(s.FatTree.Speed, usual)
		return s.FatTree.Graph()
	case s.Topology == "":
		return nil, errors.New("a scenario needs a topology or a fattree")
	case filepath.IsAbs(s.Topology):
		dir = ""
	}
	return topofile.ReadFile(filepath.Join(dir, s.Topology))
}

// Find returns the ports that a target matches, of which there must be one.
func (f *Fabric) Find(text string) ([]*discover.Port, error) {
	return find(target.NewIndex(f.Graph), text)
}

func find(index *target.Index, text string) (ports []*discover.Port, err error) {
	terms, err := index.Find(text)
	for _, term := range terms {
		if len(term.Matches) == 0 {
			return nil, fmt.Errorf("%q matches nothing", term.Text)
		}
		for _, m := range term.Matches {
			ports = append(ports, m.Ports()...)
		}
	}
	return ports, err
}

func (f *Fabric) apply(index *target.Index, e edit, raw *yaml.Node) error {
	ports, err := find(index, e.Match)
	if err != nil {
		return err
	}
	for _, p := range ports {
		if err := cmp.Or(raw.Decode(f.nodes[p.Node]), raw.Decode(f.ports[p])); err != nil {
			return err
		}
		if e.Plug != "" {
			peers, err := find(index, e.Plug)
			if err != nil {
				return err
			}
			if p == peers[0] || p.Number == 0 || peers[0].Number == 0 {
				return fmt.Errorf("%v cannot be cabled to %v", p, peers[0])
			}
			Plug(p, peers[0], smp.Rate{Width: 4, Speed: max(fastest(p.Node), fastest(peers[0].Node))})
		}
		e.applyToGraph(p)
	}
	return nil
}

func assign[T any](to, from *T) {
	if from != nil {
		*to = *from
	}
}

func (e edit) applyToGraph(p *discover.Port) {
	assign(&p.Node.Description, e.Description)
	assign(&p.Node.Device.ID, e.Device)
	for _, owner := range planesOf(p.Addressed()) {
		assign(&owner.LID, e.LID)
		assign(&owner.SMLID, e.SMLID)
		assign(&owner.Capabilities, e.PortCaps)
	}
	if (e.Unplug || e.Disable) && p.Number != 0 {
		Unplug(p)
	}
	if e.Disable {
		p.Phys = smp.Disabled
	}
	if p.Peer == nil {
		return
	}
	best := LinkAt(smp.Rate{Width: e.EnabledWidth, Speed: e.EnabledSpeed})
	if e.EnabledWidth != 0 {
		p.WidthsEnabled = best.WidthsEnabled
	}
	if e.EnabledSpeed != 0 {
		p.SpeedsEnabled = best.SpeedsEnabled
	}
	for _, end := range []*discover.Port{p, p.Peer} {
		end.State, end.Width, end.Speed = cmp.Or(e.State, end.State), cmp.Or(e.Width, end.Width), cmp.Or(e.Speed, end.Speed)
	}
}
