package umad

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ibsweep/ibsweep/internal/sysfstest"
)

type card = sysfstest.Adapter

const firstFunction = "0000:10:00.0"

func hostOf(t *testing.T, cards ...card) (Host, []Adapter) {
	h := Host{Root: sysfstest.New(t, cards...)}
	adapters, err := h.Adapters()
	if err != nil {
		t.Fatal(err)
	}
	return h, adapters
}

func TestRoles(t *testing.T) {
	for name, c := range map[string]struct {
		cards []card
		want  []Role
	}{
		"B200 and B300":      {[]card{{Board: "MT_0000001121"}, {Board: "NVD0000000079"}, {}}, []Role{NVLink, NVLink, Rail}},
		"marked card":        {[]card{{VPD: "SMDL=SW_MNG"}, {Address: "0000:10:00.1"}, {}}, []Role{NVLink, NVLink, Rail}},
		"virtual function":   {[]card{{}, {FunctionOf: firstFunction}}, []Role{Rail, Function}},
		"subfunction":        {[]card{{}, {FunctionOf: firstFunction, Subfunction: true}}, []Role{Rail, Function}},
		"function in a pod":  {[]card{{Hidden: true}, {FunctionOf: firstFunction}}, []Role{Rail}},
		"Omni-Path":          {[]card{{Driver: "hfi1"}, {}}, []Role{OmniPath, Rail}},
		"Ethernet, then XDR": {[]card{{Ethernet: true}, {Planes: 2}}, []Role{Ethernet, Rail, Plane, Plane}},
	} {
		h, adapters := hostOf(t, c.cards...)
		var roles []Role
		var rails []Port
		for _, a := range adapters {
			for _, p := range a.Ports {
				roles = append(roles, p.Role)
				if p.Role == Rail {
					rails = append(rails, p)
				}
			}
			if _, err := h.Choose(a.Name, 0); err != nil && a.Ports[0].InfiniBand() {
				t.Errorf("%s: %s cannot be chosen by name: %v", name, a.Name, err)
			}
		}
		ports, err := h.Ports("", 0)
		if !slices.Equal(roles, c.want) || fmt.Sprint(ports) != fmt.Sprint(rails) || err != nil {
			t.Errorf("%s: roles %q, ports %v, %v; want %q", name, roles, ports, err, c.want)
		}
	}
}

func TestChooseARail(t *testing.T) {
	nvlink := card{Board: "MT_0000001121", DeviceFile: true}
	for want, cards := range map[string][]card{
		"mlx5_1": {nvlink, {Down: true}},
		"mlx5_2": {{}, {}, {DeviceFile: true}},
		"mlx5_3": {{}, nvlink, {Down: true, DeviceFile: true}, {DeviceFile: true}},
	} {
		h, _ := hostOf(t, cards...)
		if p, err := h.Choose("", 0); p.Adapter != want || err != nil {
			t.Errorf("chose %v, %v; want %s", p, err, want)
		}
	}
	h, _ := hostOf(t, nvlink, card{Ethernet: true})
	_, err := h.Choose("", 0)
	checkSentence(t, err, "mlx5_0 port 1 manages NVLink switches")
	if !errors.Is(err, ErrNoPort) {
		t.Errorf("%v is not ErrNoPort", err)
	}
}

// Each plane sends SMPs through its own device, and all else through its rail's.
func TestDevicesOfPlanes(t *testing.T) {
	h, _ := hostOf(t, card{Planes: 4}, card{}, card{Planes: 2})
	rails, err := h.Ports("", 0)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, rail := range rails {
		for _, p := range append([]Port{rail}, h.Planes(rail)...) {
			plane, err := h.smiPort(p)
			smi, err2 := h.device(plane)
			gsi, err3 := h.device(h.gsiPort(p))
			if err := errors.Join(err, err2, err3); err != nil {
				t.Fatal(err)
			}
			got = append(got, fmt.Sprintf("%v: %s %s", p, filepath.Base(smi), filepath.Base(gsi)))
		}
	}
	want := []string{
		"mlx5_0 port 1: umad1 umad0", "smi0 port 1: umad1 umad0", "smi0 port 2: umad2 umad0", "smi0 port 3: umad3 umad0", "smi0 port 4: umad4 umad0",
		"mlx5_1 port 1: umad5 umad5",
		"mlx5_2 port 1: umad7 umad6", "smi2 port 1: umad7 umad6", "smi2 port 2: umad8 umad6",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPCIeLinks(t *testing.T) {
	for _, c := range []struct {
		card  card
		below bool
	}{
		{card{}, false},
		{card{Lanes: 4}, true},
		{card{Lanes: 4, Slot: 4}, false},
		{card{Lanes: 2, Slot: 4}, true},
		{card{Lanes: 4, Slot: -1}, false},
		{card{Lanes: 4, Slot: 255}, false},
		{card{Speed: "2.5 GT/s PCIe"}, true},
		{card{Speed: "8 GT/s"}, true},
		{card{Speed: "Unknown"}, false},
		{card{Lanes: 4, FunctionOf: "0000:30:00.0"}, false},
	} {
		_, adapters := hostOf(t, c.card)
		if f := adapters[0].PCI; f.Link.Below(f.Best) != c.below {
			t.Errorf("%+v: %v of %v", c.card, f.Link, f.Best)
		}
	}
}

func TestUnregistered(t *testing.T) {
	h, adapters := hostOf(t,
		card{},
		card{Unregistered: true, Driver: "none"},
		card{Unregistered: true},
		card{Unregistered: true, Driver: "vfio-pci"},
		card{Hidden: true},
		card{Unregistered: true, FunctionOf: firstFunction},
		card{Unregistered: true, VPD: "SW_MNG"},
		card{Unregistered: true, Ethernet: true},
	)
	var got []string
	for _, f := range h.Unregistered(adapters) {
		got = append(got, fmt.Sprint(f.Address, " ", f.Elsewhere))
	}
	if want := []string{"0000:11:00.0 false", "0000:12:00.0 false", "0000:13:00.0 true", "0000:14:00.0 true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
