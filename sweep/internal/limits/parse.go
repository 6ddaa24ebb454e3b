package limits

import (
	"encoding"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/base/yamltree"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

const (
	maxThresholdsBytes = textfile.MB
	maxMatchedNames    = 200_000 // in total, once the hostlists of a file are expanded
)

// Read reads a YAML file, or one in ibqueryerrors' Name=N format,
// over the built-in limits. It is strict. Errors begin with name and the line.
func Read(r io.Reader, name string) (*Thresholds, error) {
	data, err := textfile.ReadAll(r, name, maxThresholdsBytes)
	if err != nil {
		return nil, err
	}
	toTree := yamltree.Parse
	if nameEqualsNumber().Match(data) {
		toTree = legacyTree
	}
	root, err := toTree(data)
	p := parser{Thresholds: builtIn(), targets: target.NewIndex(&discover.Fabric{})}
	if err == nil {
		err = p.file(root)
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	return p.Thresholds, nil
}

type parser struct {
	*Thresholds
	targets *target.Index // empty; used only to check syntax
	names   int
}

var ruleKeys = []string{"counters", "links", "qualify", "phy"}

func (p *parser) file(root *yaml.Node) error {
	var r Rules
	keys := append(slices.Clone(ruleKeys), "overrides", "silences")
	err := eachKey(root, "key", keys, func(i int, value *yaml.Node) error {
		switch keys[i] {
		case "overrides":
			return eachItem(value, p.override)
		case "silences":
			return eachItem(value, p.silence)
		}
		return r.parse(keys[i], value)
	})
	p.base = r.over(p.base)
	return err
}

func (p *parser) override(n *yaml.Node) error {
	var o override
	keys := append([]string{"match", "firmware", "partitions"}, ruleKeys...)
	err := eachKey(n, "key", keys, func(i int, value *yaml.Node) (err error) {
		if keys[i] == "match" {
			o.match, err = p.match(value)
			return err
		}
		return o.parse(keys[i], value)
	})
	if err == nil && (o.match == nil || isOff(n)) {
		return yamltree.FaultAt(n, "an override needs a match")
	}
	p.overrides = append(p.overrides, o)
	return err
}

func (p *parser) silence(n *yaml.Node) error {
	var s silence
	keys := []string{"match", "until", "reason"}
	err := eachKey(n, "key", keys, func(i int, value *yaml.Node) (err error) {
		switch keys[i] {
		case "match":
			s.match, err = p.match(value)
		case "until":
			s.until, err = time.Parse(time.DateOnly, value.Value)
			if err != nil {
				err = yamltree.FaultAt(value, "%s is not a date such as 2027-01-15", yamltree.Describe(value))
			}
		default:
			s.reason = smp.Printable(value.Value)
		}
		return err
	})
	if err == nil && (s.match == nil || s.until.IsZero()) {
		return yamltree.FaultAt(n, "a silence needs a match and an until")
	}
	p.silences = append(p.silences, s)
	return err
}

func (p *parser) match(n *yaml.Node) (targets []string, err error) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	for _, item := range items {
		item = yamltree.Resolve(item)
		terms, err := p.targets.Find(item.Value)
		if err != nil {
			return nil, yamltree.FaultAt(item, "%v", err)
		}
		p.names += len(terms)
		if p.names > maxMatchedNames {
			return nil, yamltree.FaultAt(item, "the targets stand for more than %d names", maxMatchedNames)
		}
		targets = append(targets, item.Value)
	}
	return targets, nil
}

func (r *Rules) parse(key string, n *yaml.Node) error {
	switch key {
	case "links":
		return eachKey(n, "key", []string{"width", "speed"}, func(i int, value *yaml.Node) error {
			if i == 0 {
				return parseName(value, &r.Width)
			}
			return parseName(value, &r.Speed)
		})
	case "qualify":
		return eachKey(n, "key", []string{"ports"}, func(_ int, value *yaml.Node) error {
			limit, err := parseLimit(value, Total)
			r.Ports = Setting[int]{true, limit.On, int(min(limit.Value, math.MaxInt16))}
			return err
		})
	case "firmware":
		return parseName(n, &r.firmware)
	case "partitions":
		return r.parsePartitions(n)
	case "phy":
		return eachKey(n, "key", phyKeys, func(i int, value *yaml.Node) error { return r.parsePHY(Quantity(i), value) })
	}
	counters := slices.Collect(Limitable.Each())
	r.Counters = map[pma.Counter]CounterLimits{}
	r.counterFloors = map[pma.Counter]float64{}
	return eachKey(n, "counter", strings.Split(Limitable.String(), ", "), func(i int, value *yaml.Node) error {
		limits, err := parseCounter(value)
		r.Counters[counters[i]] = limits
		if isShortForm(value) {
			r.counterFloors[counters[i]] = limits[Total][0].Value
		}
		return err
	})
}

func (r *Rules) parsePartitions(n *yaml.Node) error {
	r.Partitions = Setting[smp.PKeys]{Given: true, On: !isOff(n)}
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode || isOff(n) {
		items = n.Content
	}
	for _, item := range items {
		var key smp.PKey
		if err := key.UnmarshalText([]byte(yamltree.Resolve(item).Value)); err != nil {
			return yamltree.FaultAt(item, "%v", err)
		}
		r.Partitions.Value = append(r.Partitions.Value, key)
	}
	return nil
}

// isShortForm reports whether n is a bare number instead of a mapping of levels.
func isShortForm(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && !isOff(n) }

func (r *Rules) parsePHY(which Quantity, n *yaml.Node) error {
	const hottest = 128 // that a module can report
	parseLevel := func(level int, value *yaml.Node) error {
		limit, err := parseNumber(value)
		r.PHY[which][level] = limit
		switch {
		case err != nil:
			return err
		case which == Temperature && limit.Value > hottest:
			return yamltree.FaultAt(value, "%s is not a module's temperature in degrees Celsius", value.Value)
		case which != Temperature && limit.Value >= 1:
			return yamltree.FaultAt(value, "%s is not a bit error rate such as 1e-12", value.Value)
		}
		return nil
	}
	if !isShortForm(n) {
		return eachKey(n, "key", levelKeys, parseLevel)
	}
	err := parseLevel(0, n)
	r.phyFloors[which] = r.PHY[which][0].Value
	return err
}

func parseName[T any, P interface {
	*T
	encoding.TextUnmarshaler
}](n *yaml.Node, s *Setting[T]) error {
	s.Given, s.On = true, !isOff(n)
	if !s.On {
		return nil
	}
	if err := P(&s.Value).UnmarshalText([]byte(n.Value)); err != nil {
		return yamltree.FaultAt(n, "%v", err)
	}
	if strings.HasPrefix(n.Value, "unknown") { // as a saved file may hold
		return yamltree.FaultAt(n, "%s is not a limit", yamltree.Describe(n))
	}
	return nil
}

func parseCounter(n *yaml.Node) (limits CounterLimits, err error) {
	if isShortForm(n) {
		limits[Total][0], err = parseLimit(n, Total)
		limits[Increase][0] = limits[Total][0]
		return limits, err
	}
	err = eachKey(n, "key", measureKeys, func(m int, value *yaml.Node) error {
		if isShortForm(value) {
			return yamltree.FaultAt(value, "say which level %s is: write %s: {warn: N} or {critical: N}", yamltree.Describe(value), measureKeys[m])
		}
		return eachKey(value, "key", levelKeys, func(level int, value *yaml.Node) (err error) {
			limits[m][level], err = parseLimit(value, Measure(m))
			return err
		})
	})
	return limits, err
}

var decimal = lazy.Regexp(`^[-+]?\d[\d_]*(\.\d+)?([eE][-+]?\d+)?$`)

func parseLimit(n *yaml.Node, m Measure) (Setting[float64], error) {
	limit, err := parseNumber(n)
	fraction := limit.Value != math.Trunc(limit.Value) || strings.Contains(n.Value, ".") // 1.000 may mean a thousand
	if err == nil && m < PerHour && fraction {
		err = yamltree.FaultAt(n, "%s is not a whole number", n.Value)
	}
	return limit, err
}

func parseNumber(n *yaml.Node) (Setting[float64], error) {
	if isOff(n) {
		return Setting[float64]{Given: true}, nil
	}
	v, err := strconv.ParseFloat(strings.ReplaceAll(n.Value, "_", ""), 64)
	switch {
	case err != nil || !decimal().MatchString(n.Value):
		err = yamltree.FaultAt(n, "want a decimal number or off, not %s", yamltree.Describe(n))
	case v < 0:
		err = yamltree.FaultAt(n, "%s is negative; to have no limit, write off", n.Value)
	}
	return on(math.Abs(v)), err
}
