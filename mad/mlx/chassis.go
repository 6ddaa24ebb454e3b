package mlx

import (
	"context"

	"github.com/ibsweep/ibsweep/internal/wire/prm"
)

// Chassis is the health of a switch as a whole. What the switch does not offer is nil.
type Chassis struct {
	Temperature *ChipTemperature `json:"temperature,omitempty"`
	Fans        []Fan            `json:"fans,omitempty"`
	Supplies    []Supply         `json:"power_supplies,omitempty"`
}

// A ChipTemperature is that of the chip's hottest diode, in degrees Celsius. Peak and Limit are 0 if they are not known.
type ChipTemperature struct {
	Celsius float64 `json:"celsius"`
	Peak    float64 `json:"peak,omitempty"`
	Limit   float64 `json:"limit,omitempty"`
}

// A Fan is one tachometer. A fan module often has two.
type Fan struct {
	Number  uint8   `json:"number"`
	TooSlow bool    `json:"too_slow,omitempty"` // by the switch's own limits
	TooFast bool    `json:"too_fast,omitempty"`
	RPM     *uint16 `json:"rpm,omitempty"`
}

// Good reports whether the switch finds the fan's speed within its limits.
func (f Fan) Good() bool { return !f.TooSlow && !f.TooFast }

// A Supply is one power supply. Its register is not documented, so a
// supply that is not Good may only be of a kind that reads otherwise.
type Supply struct {
	Number uint8  `json:"number"` // from 0
	Good   bool   `json:"good"`
	Watts  uint32 `json:"watts,omitempty"`
}

// Chassis reads four registers, and the speed of each fan that is not good or, with allSpeeds,
// of every fan. It returns a refusal only if the switch offers none of them.
func (a *Agent) Chassis(ctx context.Context, allSpeeds bool) (*Chassis, error) {
	c := new(Chassis)
	var refusal error
	for _, read := range []func() error{
		func() error { return a.readTemperature(ctx, c) },
		func() error { return a.readFans(ctx, c, allSpeeds) },
		func() error { return a.readSupplies(ctx, c) },
	} {
		if err := read(); refused(err) {
			refusal = err
		} else if err != nil {
			return nil, err
		}
	}
	if c.Temperature == nil && c.Fans == nil && c.Supplies == nil {
		return nil, refusal
	}
	return c, nil
}

func (a *Agent) readTemperature(ctx context.Context, c *Chassis) error {
	r, err := a.get(ctx, prm.Temperature.Request())
	if err != nil {
		return err
	}
	if r.Get("sensor_index") != 0 {
		return ErrNonsense
	}
	degrees := func(field string) float64 { return float64(int16(r.Get(field))) / 8 }
	c.Temperature = &ChipTemperature{Celsius: degrees("temperature"), Limit: max(degrees("temperature_threshold_hi"), 0)}
	if r.Get("mte") != 0 {
		c.Temperature.Peak = degrees("max_temperature")
	}
	return nil
}

func (a *Agent) readFans(ctx context.Context, c *Chassis, allSpeeds bool) error {
	present, err := a.get(ctx, prm.Fans.Request())
	if err != nil {
		return err
	}
	alarms, err := a.get(ctx, prm.FanAlarms.Request())
	if err != nil {
		return err
	}
	const tachometers, lowBits = 16, 10
	for number := range uint8(tachometers) {
		in := func(r prm.Register, mask string) bool {
			return (r.Get(mask+"_msb")<<lowBits|r.Get(mask))>>number&1 != 0
		}
		if !in(present, "tacho_active") {
			continue
		}
		fan := Fan{Number: number, TooSlow: in(alarms, "fan_under_limit"), TooFast: in(alarms, "fan_over_limit")}
		if allSpeeds || !fan.Good() {
			index := prm.FanSpeed.Request()
			index.Set("tacho", uint64(number))
			if speed, err := a.get(ctx, index); err == nil {
				fan.RPM = new(uint16(speed.Get("rpm")))
			} else if !refused(err) {
				return err
			}
		}
		c.Fans = append(c.Fans, fan)
	}
	return nil
}

func (a *Agent) readSupplies(ctx context.Context, c *Chassis) error {
	r, err := a.get(ctx, prm.Supplies.Request())
	if err != nil {
		return err
	}
	const wellStatus, goodDC, goodFan, goodManagedFan = 5, 1, 2, 3
	for i := range 2 {
		fan := r.Item("fan_", i)
		good := r.Item("status_", i) == wellStatus && r.Item("dc_", i) == goodDC && (fan == goodFan || fan == goodManagedFan)
		c.Supplies = append(c.Supplies, Supply{Number: uint8(i), Good: good, Watts: uint32(r.Item("watts_", i))})
	}
	return nil
}
