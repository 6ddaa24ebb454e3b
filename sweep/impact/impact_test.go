package impact_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/impact"
)

const tree = "fattree: {leaves: 3, spines: 2, hosts: 4, uplinks: 2}\n" // A leaf's ports 5 and 6 go to spine01 and spine02.

func of(s *sweep.Snapshot, adapter string, ports ...*discover.Port) *impact.Impact {
	named := lists.Map(ports, func(p *discover.Port) *discover.Port { return s.Fabric.Port(p.ID()) })
	return impact.Of(s, named, []impact.Local{{Start: s.Fabric.Start.ID(), Adapter: adapter, Number: 1}})
}

func read(lab *simtest.Lab) *sweep.Snapshot {
	return lab.Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionPHY, sweep.SectionManagers}})
}

func TestCosts(t *testing.T) {
	for targets, want := range map[string]string{
		"leaf02/1":          "cut [node005]",
		"leaf02/5":          "cut [] uplinks leaf02 1/2",
		"leaf02/5 leaf02/6": "cut [node005 node006 node007 node008]",
		"leaf02/5 leaf03/6": "cut [] uplinks leaf02 1/2 uplinks leaf03 1/2 detours 1",
		"leaf01/5 leaf01/6": "cut [node001 node002 node003 node004] master",
		"node001":           "cut [node001] master no command 1",
		"leaf03/1":          "cut [node009] twin leaf03 port 2 to node010 mlx5_0 port 1",
	} {
		lab := simtest.New(t, tree+"edits: [{match: 'leaf03/[1-2]', phy: {serial: TWIN}}]")
		im := of(read(lab), "", lists.Map(strings.Fields(targets), lab.At)...)
		got := fmt.Sprint("cut ", im.CutOff)
		for _, u := range im.Uplinks {
			got += fmt.Sprintf(" uplinks %v %d/%d", u.Switch, u.Left, u.Now)
		}
		if im.Detours != nil {
			got += fmt.Sprint(" detours ", im.Detours.Pairs)
		}
		if len(im.Managers) == 1 && im.Managers[0].Master {
			got += " master"
		}
		if im.NoCommand != nil {
			got += fmt.Sprint(" no command ", len(im.NoCommand))
		}
		for _, twin := range im.Twins {
			got += " twin " + twin.String()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", targets, got, want)
		}
	}
}

func TestALinkThatIsNotActiveIsNoWayRound(t *testing.T) {
	lab := simtest.New(t, tree+"edits: [{match: leaf02/6, state: Initialize}]")
	if im := of(read(lab), "", lab.At("leaf02/5")); len(im.CutOff) != 4 {
		t.Error(im.CutOff)
	}
}

func TestCommandsNameTheLocalPortAsText(t *testing.T) {
	lab := simtest.New(t, tree)
	for adapter, want := range map[string]string{"mlx5_2": "mlx5_2", "a;b'": `'a;b'\'''`} {
		im := of(read(lab), adapter, lab.At("node002"))
		if want = "ibportstate -C " + want + " -P 1 -D 0,1 2 "; !slices.Equal(slices.Concat(im.Disable, im.Enable), []string{want + "disable", want + "on"}) {
			t.Error(im.Disable, im.Enable)
		}
	}
}

// With the cables really pulled, each command's route still leads to a port that was taken out.
func TestRoutesSurviveTheirOwnCommands(t *testing.T) {
	commands := 0
	for seed := range uint64(30) {
		lab, r := simtest.Tree(t), rand.New(rand.NewPCG(seed, 0))
		s, links := read(lab), slices.Collect(lab.Graph.Links())
		var named []*discover.Port
		taken := map[discover.PortID]bool{}
		for _, i := range r.Perm(len(links))[:1+r.IntN(12)] {
			if p := links[i]; !p.Internal() {
				named, taken[p.ID()], taken[p.Peer.ID()] = append(named, p), true, true
			}
		}
		im := of(s, "", named...)
		lab.Change(func() {
			for _, p := range named {
				sim.Unplug(p)
			}
		})
		for _, command := range im.Disable {
			words, path := strings.Fields(command), mad.Path{}
			for _, exit := range strings.Split(words[2], ",")[1:] {
				number, _ := strconv.Atoi(exit)
				path = path.Via(mad.PortNum(number))
			}
			port, _ := strconv.Atoi(words[3])
			info, err := smp.GetNodeInfo(t.Context(), lab.Client, mad.Route{Path: path})
			if commands++; err != nil || info.Type() != smp.Switch || !taken[discover.PortID{Node: info.GUID(), Port: mad.PortNum(port)}] {
				t.Fatalf("seed %d: %s reaches %v: %v", seed, command, info.GUID(), err)
			}
		}
	}
	if commands < 100 {
		t.Error("only", commands, "commands were tried")
	}
}

func TestPullingATwinModuleIsCosted(t *testing.T) {
	lab := simtest.New(t, "fattree: {leaves: 3, spines: 2, hosts: 4, uplinks: 2, speed: NDR}")
	s := lab.Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionPHY}})
	im := of(s, "", s.Fabric.Port(lab.At("leaf02/5").ID()))
	if len(im.CutOff) != 0 || !slices.Equal(im.CutOffByTwins, []string{"node005", "node006", "node007", "node008"}) {
		t.Errorf("cut off %v, and with the twins %v", im.CutOff, im.CutOffByTwins)
	}
}
