package limits

import (
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/yamltree"
)

// Both forms of a thresholds file become a tree of YAML nodes, which know their
// lines, and are walked strictly.

var nameEqualsNumber = lazy.Regexp(`(?m)\A(\s*(#.*)?\n)*[ \t]*\w+[ \t]*=`)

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
			return nil, yamltree.FaultAt(&yaml.Node{Line: i + 1}, "%q is not of the form Name=N, as the lines above it are", text)
		}
	}
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(1, "counters"), counters}}, nil
}

func isOff(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && strings.EqualFold(n.Value, "off") }

// eachKey is [yamltree.EachKey], except that for off it calls f for every key,
// which is what makes off work at every level.
func eachKey(n *yaml.Node, kind string, valid []string, f func(index int, value *yaml.Node) error) error {
	if !isOff(n) {
		return yamltree.EachKey(n, kind, valid, f)
	}
	for i := range valid {
		if err := f(i, n); err != nil {
			return err
		}
	}
	return nil
}

func eachItem(n *yaml.Node, f func(*yaml.Node) error) error {
	if n.Kind != yaml.SequenceNode && n.ShortTag() != "!!null" && !isOff(n) {
		return yamltree.FaultAt(n, "want a list here, each entry beginning with \"- \", not %s", yamltree.Describe(n))
	}
	for _, item := range n.Content {
		if err := f(yamltree.Resolve(item)); err != nil {
			return err
		}
	}
	return nil
}
