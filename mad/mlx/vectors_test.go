package mlx_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
)

// These tests place bytes by their own numbers, not by the layouts under test.
const (
	registerAt   = 36
	capabilityAt = 160
)

type hexBytes []byte

func (b *hexBytes) UnmarshalText(text []byte) (err error) {
	*b, err = hex.AppendDecode(nil, text)
	return err
}

func vectors[T any](t testing.TB, name string) (v []T) {
	data, err := os.ReadFile(testenv.Project("testdata/vectors", name))
	if err := errors.Join(err, json.Unmarshal(data, &v)); err != nil {
		t.Fatal(err)
	}
	return v
}

// A device is a transport that offers registers, and takes their content from a function.
type device struct {
	register func(name string, request mad.Packet) []byte // nil refuses
	replies  chan mad.Packet
}

func connect(t testing.TB, register func(name string, request mad.Packet) []byte) *mad.Client {
	c := mad.NewClient(&device{register, make(chan mad.Packet, 1)}, mad.Options{})
	t.Cleanup(func() { _ = c.Close() }) // a device's Close cannot fail
	return c
}

func registerName(request mad.Packet) string {
	switch request.Modifier() {
	case 0x5008:
		return fmt.Sprintf("PPCNT/%#x", request[registerAt+3])
	case 0x5031:
		return fmt.Sprintf("PDDR/%d", request[registerAt+7])
	}
	return map[uint32]string{0x503e: "PPHCR", 0x5002: "PMLP", 0x500a: "PLIB"}[request.Modifier()]
}

func (d *device) Send(_ mad.Address, request mad.Packet, _ time.Duration) error {
	reply := slices.Clone(request)
	reply[3] |= 0x80
	if request.Attr() == mlx.AttrGeneralInfo {
		binary.BigEndian.PutUint32(reply[capabilityAt:], 0x001d00e0) // as a real ConnectX-7 has it
	} else if content := d.register(registerName(request), request); content != nil {
		copy(reply[registerAt:], content)
	} else {
		reply[5] = 0x14
	}
	d.replies <- reply
	return nil
}

func (d *device) Receive() (mad.Packet, error) {
	if reply, open := <-d.replies; open {
		return reply, nil
	}
	return nil, os.ErrClosed
}

func (d *device) Close() error {
	close(d.replies)
	return nil
}

func readAll(t testing.TB, a *mlx.Agent, p mlx.Port) (phy mlx.Physical, err error) {
	var errs [3]error
	phy.Counts, phy.LaneErrors, errs[0] = a.Counts(t.Context(), p)
	phy.Module, errs[1] = a.Module(t.Context(), p, true)
	phy.Diagnosis, errs[2] = a.Diagnose(t.Context(), p)
	return phy, errors.Join(errs[:]...)
}

func TestRequestsAreMstregs(t *testing.T) {
	theirs, contents := map[string][]byte{}, map[string][]byte{}
	for _, v := range vectors[struct {
		Note string
		MADs []struct{ Request, Response hexBytes }
	}](t, "phy-exchanges.json") {
		name, first := strings.CutSuffix(v.Note, ": the first case of that register")
		if m := v.MADs[0]; first && mad.Packet(m.Request).Attr() == 0x51 {
			theirs[name], contents[name] = m.Request, m.Response[registerAt:]
		} else if first { // mstreg sends small registers in the other envelope.
			contents[name] = m.Response[52:]
			theirs[name] = slices.Concat(make([]byte, registerAt), m.Request[52:56])
		}
	}
	matched := map[string]bool{}
	c := connect(t, func(name string, request mad.Packet) []byte {
		local := request[registerAt+2]>>6 == 0
		if name == "PDDR/3" && local {
			return make([]byte, 220) // another module, so InfiniBand's numbers are honoured
		}
		if name == "PLIB" && request[registerAt+1] != 18 {
			return make([]byte, 4)
		}
		want := theirs[name]
		matched[name] = bytes.Equal(request[registerAt:len(want)], want[registerAt:])
		if len(want) == mad.Size {
			copy(want[8:16], request[8:16]) // the transaction id
			matched[name] = bytes.Equal(request, want)
		}
		return contents[name]
	})
	a, err := mlx.OpenSwitch(t.Context(), c, 41, generalInfo(t, c, 41), []mad.PortNum{19})
	if err != nil {
		t.Fatal(err)
	}
	phy, err := readAll(t, a, mlx.Port{Number: 19, Width: 4})
	if err != nil {
		t.Fatal(err)
	}
	for name := range theirs {
		if !matched[name] && name != "PPCNT/0x12" {
			t.Errorf("the request for %s is not mstreg's", name)
		}
	}
	if d := phy.Diagnosis; d.Blame != mlx.FarEnd || d.RemoteReason.String() != "cable pulled" || d.Retransmissions != 12345 {
		t.Errorf("got %+v", d)
	}
}

type linkVector struct {
	Note      string
	Registers map[string]hexBytes
	Printed   map[string]any
}

func TestDecodingIsMstlinks(t *testing.T) {
	for _, v := range vectors[linkVector](t, "phy-links.json") {
		t.Run(v.Note, func(t *testing.T) {
			a, err := openAdapter(t, connect(t, func(name string, _ mad.Packet) []byte { return v.Registers[name] }))
			if err != nil {
				t.Fatal(err)
			}
			width, _ := strconv.Atoi(strings.TrimSuffix(v.Printed["Width"].(string), "x"))
			phy, err := readAll(t, a, mlx.Port{Number: 1, Width: smp.Width(width)})
			if v.Note == "empty cage" {
				if phy.Module != nil || phy.Diagnosis.Status.String() != "no cable" {
					t.Errorf("got %+v", phy)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			compareTexts(t, v, phy)
			m := phy.Module
			compareGauge(t, v, "Rx Power Current [dBm]", m.RxPower(), 1, 0.0051)
			compareGauge(t, v, "Tx Power Current [dBm]", m.TxPower(), 1, 0.0051)
			compareGauge(t, v, "Bias Current [mA]", m.Bias(), 1, 0.001)
			compareGauge(t, v, "Voltage [mV]", m.Voltage(), 1000, 0.01)
			compareGauge(t, v, "Temperature [C]", m.Temperature(), 1, 1) // mstlink drops the fraction
		})
	}
}

func compareTexts(t *testing.T, v linkVector, phy mlx.Physical) {
	m, d := phy.Module, phy.Diagnosis
	got := map[string]any{
		"Vendor Name": m.Vendor, "Vendor Part Number": m.Part, "Vendor Serial Number": m.Serial, "Rev": m.Revision, "Identifier": m.Form,
		"Symbol Errors": phy.Counts.Symbol, "Effective Physical Errors": phy.Counts.Effective, "Raw Physical Errors Per Lane": phy.LaneErrors,
		"Time Since Last Clear [Min]": fmt.Sprintf("%.1f", phy.Counts.Time.Minutes()),
		"Status Opcode":               uint16(d.Status), "Recommendation": d.Message,
	}
	if m.Kind != mlx.Copper {
		got["FW Version"], got["Wavelength [nm]"] = m.Firmware, m.Wavelength
	}
	for i, bin := range d.Histogram {
		got[fmt.Sprint("Bin ", i)] = fmt.Sprintf("[[%d] %d]", bin.High, bin.Count)
	}
	for key, value := range got {
		if fmt.Sprint(value) != fmt.Sprint(v.Printed[key]) {
			t.Errorf("%s is %v; mstlink printed %v", key, value, v.Printed[key])
		}
	}
	if extra := v.Printed[fmt.Sprint("Bin ", len(d.Histogram))]; extra != nil || m.Date != "2023-08-15" {
		t.Errorf("%d bins, made on %s", len(d.Histogram), m.Date)
	}
	raw := numbers(v.Printed["Raw Physical BER"])[0]
	if rate := phy.Counts.Rate(phy.Counts.Raw); rate < raw/1.5 || rate > raw*1.5 || m.Length != numbers(v.Printed["Transfer Distance [m]"])[0] {
		t.Errorf("raw BER is %g, and the length %g", rate, m.Length)
	}
}

// numbers returns those of a text such as "0.5,-0.8 [-10.41..5.4]".
func numbers(printed any) (values []float64) {
	for word := range strings.FieldsSeq(strings.NewReplacer(",", " ", "..", " ", "[", "", "]", "").Replace(printed.(string))) {
		value, _ := strconv.ParseFloat(word, 64)
		values = append(values, value)
	}
	return values
}

func compareGauge(t *testing.T, v linkVector, key string, g mlx.Gauge, scale, tolerance float64) {
	want := numbers(v.Printed[key])
	if unmeasured := slices.Max(want) == 0 && slices.Min(want) == 0; unmeasured && g.Values == nil {
		return
	}
	near := func(got, want float64) bool { return math.Abs(got*scale-want) < tolerance }
	if !slices.EqualFunc(slices.Concat(g.Values, []float64{g.Low, g.High}), want, near) {
		t.Errorf("%s is %v; mstlink printed %v", key, g, v.Printed[key])
	}
}

func TestBlankLaneOfALiveLinkIsLeftOutInEitherUnit(t *testing.T) {
	const rxAt, txAt, biasAt, rxLimitsAt = 88, 104, 120, 144
	for unit, c := range map[string]struct{ lit, none, high int16 }{
		"microwatts": {1000, 0, 3000}, "dBm": {1, -40, 5}, "dBm, left at zero": {1, 0, 5},
	} {
		page := make([]byte, 220)
		put := func(at int, v int16) { binary.BigEndian.PutUint16(page[at:], uint16(v)) }
		page[12] = 2 << 4 // a transceiver
		put(rxLimitsAt, c.high)
		for slot := range 4 {
			power, bias := c.lit, int16(3500)
			if slot == 1 {
				power, bias = c.none, 0
			}
			put(rxAt+2*slot, power)
			put(txAt+2*slot, power)
			put(biasAt+2*slot, bias)
		}
		registers := map[string][]byte{"PDDR/3": page, "PMLP": {0, 1, 0, 4, 0, 0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0}}
		a, err := openAdapter(t, connect(t, func(name string, _ mad.Packet) []byte { return registers[name] }))
		if err != nil {
			t.Fatal(err)
		}
		for width, want := range map[smp.Width][]int{4: {0, 2, 3}, 1: {0, 1, 2, 3}} {
			m, err := a.Module(t.Context(), mlx.Port{Number: 1, Width: width}, true)
			if err != nil || !slices.Equal(m.Slots, want) || m.Lane(1) != want[1] {
				t.Errorf("%s at %v: got %+v, %v", unit, width, m, err)
			}
		}
	}
}

// FuzzRegisters answers every page with the same bytes.
func FuzzRegisters(f *testing.F) {
	for _, v := range vectors[linkVector](f, "phy-links.json") {
		f.Add([]byte(v.Registers["PDDR/3"][8:]), []byte(v.Registers["PMLP"]), uint8(4))
	}
	f.Add(bytes.Repeat([]byte{0x1b}, 212), []byte{0x80, 1, 0, 1, 7, 9}, uint8(12))
	f.Fuzz(func(t *testing.T, page, lanes []byte, width uint8) {
		c := connect(t, func(name string, request mad.Packet) []byte {
			if name == "PMLP" {
				return lanes
			}
			return slices.Concat(request[registerAt:registerAt+8], page)
		})
		a, _ := openAdapter(t, c)
		port := mlx.Port{Number: 1, Width: smp.Width(width)}
		phy, _ := readAll(t, a, port)
		unmapped, _ := a.Module(t.Context(), port, false)
		for _, phy.Module = range []*mlx.Module{phy.Module, unmapped} {
			before, err := json.Marshal(phy)
			phy.Sanitize()
			if after, _ := json.Marshal(phy); err != nil || !bytes.Equal(before, after) {
				t.Errorf("%v: %s is not printable", err, before)
			}
		}
	})
}

func (*device) Planes() []mad.PortNum { return nil }

func generalInfo(t *testing.T, c *mad.Client, lid mad.LID) mlx.GeneralInfo {
	t.Helper()
	info, err := mlx.GetGeneralInfo(t.Context(), c, lid)
	if err != nil {
		t.Fatal(err)
	}
	return info
}

func openAdapter(t *testing.T, c *mad.Client) (*mlx.Agent, error) {
	return mlx.OpenAdapter(c, 2, generalInfo(t, c, 2))
}

// The registers are those that mstreg showed as 108.5 °C, with fans 1 to 12, of which 3 and 11 are too slow.
func TestChassisIsAsMstregShowsIt(t *testing.T) {
	type register struct {
		ID    string `json:"register_id"`
		Cases []struct{ Hex hexBytes }
	}
	registers := vectors[register](t, "chassis-registers.json")
	c := connect(t, func(_ string, request mad.Packet) []byte {
		if i := slices.IndexFunc(registers, func(r register) bool { return r.ID == fmt.Sprintf("%#x", request.Modifier()) }); i >= 0 {
			return registers[i].Cases[0].Hex
		}
		return nil
	})
	info, err := mlx.GetGeneralInfo(t.Context(), c, 1)
	agent, openErr := mlx.OpenSwitch(t.Context(), c, 1, info, nil)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	chassis, err := agent.Chassis(t.Context(), false)
	if err != nil {
		t.Fatal(err)
	}
	var slow []uint8
	for _, fan := range chassis.Fans {
		if fan.TooSlow && *fan.RPM == 900 {
			slow = append(slow, fan.Number)
		}
	}
	want := mlx.ChipTemperature{Celsius: 108.5, Peak: 113.5, Limit: 105}
	if *chassis.Temperature != want || len(chassis.Fans) != 12 || !slices.Equal(slow, []uint8{3, 11}) || chassis.Supplies != nil {
		t.Errorf("%+v, at %+v, with the slow fans %v", chassis, chassis.Temperature, slow)
	}
}
