package health

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

const (
	maxThresholdsBytes = 1 << 20
	maxMatchedNames    = 200_000 // that all the targets of a file stand for
)

// A lineError is a fault at a line of the file.
type lineError struct {
	line int
	text string
}

func (e lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.text) }

func faultAt(n *yaml.Node, format string, args ...any) error {
	return lineError{n.Line, fmt.Sprintf(format, args...)}
}

var (
	nameEqualsNumber = regexp.MustCompile(`(?m)\A(\s*(#.*)?\n)*[ \t]*\w+[ \t]*=`)
	invisible        = regexp.MustCompile(`(?m)^ *\t[ \t]*[^#\s]|^[^#\n]*:\x{a0}`)
	yamlLine         = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// ReadThresholds reads a YAML file, or one in ibqueryerrors' Name=N format,
// over the built-in limits. It is strict. Errors begin with name and the line.
func ReadThresholds(r io.Reader, name string) (*Thresholds, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxThresholdsBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > maxThresholdsBytes {
		return nil, fmt.Errorf("%s: larger than the limit of 1 MB", name)
	}
	toTree := yamlTree
	if nameEqualsNumber.Match(data) {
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

func yamlTree(data []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var document, second yaml.Node
	err := decoder.Decode(&document)
	if err == nil {
		if err = decoder.Decode(&second); err == nil {
			return nil, faultAt(&second, "a second YAML document; keep to one")
		}
	}
	switch m := yamlLine.FindStringSubmatch(err.Error()); {
	case m != nil:
		line, _ := strconv.Atoi(m[1])
		cause := err.Error()[len(m[0]):]
		// The library's words for these do not say what to look for.
		if at := invisible.FindIndex(data); at != nil {
			line, cause = 1+bytes.Count(data[:at[0]], []byte("\n")), "there is a tab or a no-break space where a space belongs"
		}
		return nil, lineError{max(line, 1), "not valid YAML: " + cause}
	case !errors.Is(err, io.EOF):
		return nil, lineError{1, err.Error()}
	case len(document.Content) == 0:
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	}
	return document.Content[0], nil
}

// legacyTree reads Name=N lines as the YAML that means the same.
func legacyTree(data []byte) (*yaml.Node, error) {
	counters := &yaml.Node{Kind: yaml.MappingNode}
	scalar := func(line int, text string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: line, Value: strings.TrimSpace(text)}
	}
	for i, text := range strings.Split(string(data), "\n") {
		text, _, _ = strings.Cut(text, "#")
		name, value, ok := strings.Cut(text, "=")
		if ok {
			counters.Content = append(counters.Content, scalar(i+1, name), scalar(i+1, value))
		} else if text = strings.TrimSpace(text); text != "" {
			return nil, lineError{i + 1, fmt.Sprintf("%q is not of the form Name=N, as the lines above it are", text)}
		}
	}
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(1, "counters"), counters}}, nil
}

func resolve(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

func isOff(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && strings.EqualFold(n.Value, "off") }

// eachKey calls f with the index in valid of each key of a mapping. For off it
// calls f for every key, which is what makes off work at every level.
func eachKey(n *yaml.Node, kind string, valid []string, f func(index int, value *yaml.Node) error) error {
	if isOff(n) {
		for i := range valid {
			if err := f(i, n); err != nil {
				return err
			}
		}
		return nil
	}
	if n.Kind != yaml.MappingNode && n.ShortTag() != "!!null" {
		return faultAt(n, "want lines such as \"%s: ...\" here, not %s", valid[0], describe(n))
	}
	lines := map[int]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		i := slices.IndexFunc(valid, func(name string) bool { return strings.EqualFold(name, key.Value) })
		if i < 0 {
			return faultAt(key, "unknown %s %s; did you mean %s?", kind, describe(key), nearest(key.Value, valid))
		}
		if line, twice := lines[i]; twice {
			return faultAt(key, "%s is already given on line %d", valid[i], line)
		}
		lines[i] = key.Line
		if err := f(i, resolve(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "a mapping"
	}
	return fmt.Sprintf("%.60q", n.Value)
}

func nearest(word string, valid []string) string {
	distance := func(name string) int {
		word, name := strings.ToLower(word[:min(len(word), 64)]), strings.ToLower(name)
		if strings.Contains(name, word) {
			return 0
		}
		return levenshtein.ComputeDistance(word, name)
	}
	return slices.MinFunc(valid, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}

func eachItem(n *yaml.Node, f func(*yaml.Node) error) error {
	if n.Kind != yaml.SequenceNode && n.ShortTag() != "!!null" && !isOff(n) {
		return faultAt(n, "want a list here, each entry beginning with \"- \", not %s", describe(n))
	}
	for _, item := range n.Content {
		if err := f(resolve(item)); err != nil {
			return err
		}
	}
	return nil
}

type parser struct {
	*Thresholds
	targets *target.Index // of no fabric: it checks syntax
	names   int
}

var ruleKeys = []string{"counters", "links", "qualify"}

func (p *parser) file(root *yaml.Node) error {
	var r rules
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
	keys := append([]string{"match"}, ruleKeys...)
	err := eachKey(n, "key", keys, func(i int, value *yaml.Node) (err error) {
		if keys[i] == "match" {
			o.match, err = p.match(value)
			return err
		}
		return o.parse(keys[i], value)
	})
	if err == nil && (o.match == nil || isOff(n)) {
		return faultAt(n, "an override needs a match")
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
			if s.until, err = time.Parse(time.DateOnly, value.Value); err != nil {
				err = faultAt(value, "%s is not a date such as 2027-01-15", describe(value))
			}
		default:
			s.reason = smp.Printable(value.Value)
		}
		return err
	})
	if err == nil && (s.match == nil || s.until.IsZero()) {
		return faultAt(n, "a silence needs a match and an until")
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
		item = resolve(item)
		terms, err := p.targets.Find(item.Value)
		if err != nil {
			return nil, faultAt(item, "%v", err)
		}
		if p.names += len(terms); p.names > maxMatchedNames {
			return nil, faultAt(item, "the targets stand for more than %d names", maxMatchedNames)
		}
		targets = append(targets, item.Value)
	}
	return targets, nil
}

func (r *rules) parse(key string, n *yaml.Node) error {
	switch key {
	case "links":
		return eachKey(n, "key", []string{"width", "speed"}, func(i int, value *yaml.Node) error {
			if i == 0 {
				return parseName(value, &r.width)
			}
			return parseName(value, &r.speed)
		})
	case "qualify":
		return eachKey(n, "key", []string{"ports"}, func(_ int, value *yaml.Node) error {
			limit, err := parseLimit(value, total)
			r.ports = setting[int]{true, limit.on, int(min(limit.value, math.MaxInt16))}
			return err
		})
	}
	counters := slices.Collect(limitable.Each())
	r.counters = map[pma.Counter]counterLimits{}
	return eachKey(n, "counter", strings.Split(limitable.String(), ", "), func(i int, value *yaml.Node) (err error) {
		r.counters[counters[i]], err = parseCounter(value)
		return err
	})
}

func parseName[T any, P interface {
	*T
	encoding.TextUnmarshaler
}](n *yaml.Node, s *setting[T]) error {
	if s.given, s.on = true, !isOff(n); s.on {
		if err := P(&s.value).UnmarshalText([]byte(n.Value)); err != nil {
			return faultAt(n, "%v", err)
		}
		if strings.HasPrefix(n.Value, "unknown") { // as a saved file may hold
			return faultAt(n, "%s is not a limit", describe(n))
		}
	}
	return nil
}

func parseCounter(n *yaml.Node) (limits counterLimits, err error) {
	bare := func(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && !isOff(n) }
	if bare(n) {
		limits[total][0], err = parseLimit(n, total)
		limits[increase][0] = limits[total][0]
		return limits, err
	}
	err = eachKey(n, "key", measureKeys, func(m int, value *yaml.Node) error {
		if bare(value) {
			return faultAt(value, "say which level %s is: write %s: {warn: N} or {critical: N}", describe(value), measureKeys[m])
		}
		return eachKey(value, "key", levelKeys, func(level int, value *yaml.Node) (err error) {
			limits[m][level], err = parseLimit(value, measure(m))
			return err
		})
	})
	return limits, err
}

var decimal = regexp.MustCompile(`^[-+]?\d[\d_]*(\.\d+)?([eE][-+]?\d+)?$`)

func parseLimit(n *yaml.Node, m measure) (setting[float64], error) {
	if isOff(n) {
		return setting[float64]{given: true}, nil
	}
	v, err := strconv.ParseFloat(strings.ReplaceAll(n.Value, "_", ""), 64)
	switch {
	case err != nil || !decimal.MatchString(n.Value):
		err = faultAt(n, "want a decimal number or off, not %s", describe(n))
	case v < 0:
		err = faultAt(n, "%s is negative; to have no limit, write off", n.Value)
	case m != perHour && (v != math.Trunc(v) || strings.Contains(n.Value, ".")): // 1.000 may mean a thousand
		err = faultAt(n, "%s is not a whole number", n.Value)
	}
	return on(math.Abs(v)), err
}
