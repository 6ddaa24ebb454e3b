package mlx_test

import (
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	"github.com/ibsweep/ibsweep/mad/mlx"
)

func TestOldAdaptersSoftwareVersionIsNotTheirFirmware(t *testing.T) {
	var info mlx.GeneralInfo
	copy(info[10:], []byte{0x67, 0x3c}) // ConnectX
	copy(info[41:], []byte{2, 9, 100})
	copy(info[77:], []byte{1, 2, 3})
	if got := info.Firmware().Version.String(); got != "2.9.100" {
		t.Errorf("got %s", got)
	}
}

func TestModulesThatShareATypeKeepTheirOwnFields(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	gauge := func() mlx.Gauge {
		g := mlx.Gauge{Low: float64(r.IntN(2)), High: 5}
		for range r.IntN(3) {
			g.Values = append(g.Values, r.Float64())
		}
		return g
	}
	lanes := func() []int { return [][]int{nil, {0, 1}, {4, 5}}[r.IntN(3)] }
	packed := map[*mlx.ModuleFields]*mlx.Module{}
	for i := range 10_000 { // There are more types than are remembered.
		f := &mlx.ModuleFields{
			Part: strconv.Itoa(r.IntN(2)), Serial: strconv.Itoa(i), Mapped: r.IntN(2) == 0, Slots: lanes(), RxSlots: lanes(), Unreported: lanes(),
			Temperature: gauge(), Voltage: gauge(), RxPower: gauge(), TxPower: gauge(), Bias: gauge(),
		}
		packed[f] = f.Pack()
	}
	for want, m := range packed {
		if got := m.Fields(); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}
