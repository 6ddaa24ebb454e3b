package limits

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/agnivade/levenshtein"
	"gopkg.in/yaml.v3"

	"github.com/ibsweep/ibsweep/internal/base/lazy"
)

// Both forms of a thresholds file become a tree of YAML nodes, which know their
// lines, and are walked strictly.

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
	nameEqualsNumber = lazy.Regexp(`(?m)\A(\s*(#.*)?\n)*[ \t]*\w+[ \t]*=`)
	invisible        = lazy.Regexp(`(?m)^ *\t[ \t]*[^#\s]|^[^#\n]*:\x{a0}`)
	yamlLine         = lazy.Regexp(`^yaml: (?:line \d+: )?`)

	// needsQuotes finds a hostlist or a pattern that YAML takes for its own syntax.
	needsQuotes = lazy.Regexp(`(?:^|[\s,\[{])((?:[\w.*/-]+(?:\[[\w,-]+\][\w.*/-]*)+)|(?:\[[\w,-]+\][\w.*/-]+)|\*[\w.*/-]*)`)
	quotedText  = lazy.Regexp(`"[^"]*"|'[^']*'|#.*`)
)

// decodeYAML returns the first two documents of data.
func decodeYAML(data []byte) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for range 2 {
		document := new(yaml.Node)
		err := decoder.Decode(document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func yamlTree(data []byte) (*yaml.Node, error) {
	documents, err := decodeYAML(data)
	switch {
	case err != nil:
		return nil, explainYAML(data, err)
	case len(documents) > 1:
		return nil, faultAt(documents[1], "a second YAML document; keep to one")
	case len(documents) == 0 || len(documents[0].Content) == 0:
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	}
	return documents[0].Content[0], nil
}

// explainYAML finds the line of a syntax error, and suggests a fix for common
// ones. The library reports the line before the enclosing list, or none.
func explainYAML(data []byte, fault error) lineError {
	const invalid = "not valid YAML: "
	if at := invisible().FindIndex(data); at != nil {
		return lineError{1 + bytes.Count(data[:at[0]], []byte("\n")), invalid + "there is a tab or a no-break space where a space belongs"}
	}
	lines := slices.Collect(bytes.Lines(data))
	first := sort.Search(len(lines)-1, func(i int) bool {
		_, err := decodeYAML(bytes.Join(lines[:i+1], nil))
		return err != nil && err.Error() == fault.Error()
	})
	// If braces open on that line, the mistake may be on a later one.
	open := 0
	for i := first; i < len(lines) && (i == first || open > 0); i++ {
		line := quotedText().ReplaceAllString(string(lines[i]), "")
		if m := needsQuotes().FindStringSubmatch(line); m != nil {
			return lineError{i + 1, fmt.Sprintf("%sput quotes around a hostlist or pattern, as in %.80q", invalid, m[1])}
		}
		open += strings.Count(line, "{") + strings.Count(line, "[") - strings.Count(line, "}") - strings.Count(line, "]")
	}
	cause := yamlLine().ReplaceAllString(fault.Error(), "")
	if strings.HasPrefix(cause, "mapping values are not allowed") {
		cause += "; check the indentation, and put quotes around a text that has a colon"
	}
	return lineError{first + 1, invalid + cause}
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
