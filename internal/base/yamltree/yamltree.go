// Package yamltree walks a YAML file strictly, and words its faults with their lines.
package yamltree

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

// A lineError is a fault at a line of the file.
type lineError struct {
	line int
	text string
}

func (e lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.text) }

// FaultAt returns an error that begins with the line of n, to follow "FILE:".
func FaultAt(n *yaml.Node, format string, args ...any) error {
	return lineError{n.Line, fmt.Sprintf(format, args...)}
}

var (
	invisible = lazy.Regexp(`(?m)^ *\t[ \t]*[^#\s]|^[^#\n]*:\x{a0}`)
	yamlLine  = lazy.Regexp(`^yaml: (?:line \d+: )?`)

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

// Parse returns the root of the one document in data.
func Parse(data []byte) (*yaml.Node, error) {
	documents, err := decodeYAML(data)
	switch {
	case err != nil:
		return nil, explainYAML(data, err)
	case len(documents) > 1:
		return nil, FaultAt(documents[1], "a second YAML document; keep to one")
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

// Resolve follows an alias.
func Resolve(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

// EachKey calls f with the index in valid of each key of a mapping, in any case. It refuses other keys, and repeated ones.
func EachKey(n *yaml.Node, kind string, valid []string, f func(index int, value *yaml.Node) error) error {
	if n.Kind != yaml.MappingNode && n.ShortTag() != "!!null" {
		return FaultAt(n, "want lines such as \"%s: ...\" here, not %s", valid[0], Describe(n))
	}
	lines := map[int]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		i := slices.IndexFunc(valid, func(name string) bool { return strings.EqualFold(name, key.Value) })
		if i < 0 {
			return FaultAt(key, "unknown %s %s; did you mean %s?", kind, Describe(key), nearest(key.Value, valid))
		}
		if line, twice := lines[i]; twice {
			return FaultAt(key, "%s is already given on line %d", valid[i], line)
		}
		lines[i] = key.Line
		if err := f(i, Resolve(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

// Describe names a node for a message.
func Describe(n *yaml.Node) string {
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
