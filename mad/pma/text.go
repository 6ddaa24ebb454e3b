package pma

import (
	"encoding/json"
	"strings"
)

// groups keep the text of the usual sets short.
var groups = []struct {
	name string
	set  Set
}{{"errors", Errors}, {"traffic", Traffic}, {"details", Details}, {"fec", FEC}}

// MarshalText gives the members' names with spaces between them. The words
// errors, traffic, details and fec stand for whole groups.
func (s Set) MarshalText() ([]byte, error) {
	var words []string
	for _, g := range groups {
		if s&g.set == g.set {
			words, s = append(words, g.name), s&^g.set
		}
	}
	for c := range s.Each() {
		words = append(words, c.String())
	}
	return []byte(strings.Join(words, " ")), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler]. It passes over names that
// it does not know, so that a file from a later release still loads. To check
// what a person typed, use [Counter.UnmarshalText].
func (s *Set) UnmarshalText(text []byte) error {
	*s = 0
	for word := range strings.FieldsSeq(string(text)) {
		*s |= named(word)
	}
	return nil
}

// named returns the group or the counter that a word stands for, if any.
func named(word string) Set {
	for _, g := range groups {
		if word == g.name {
			return g.set
		}
	}
	var c Counter
	if c.UnmarshalText([]byte(word)) != nil {
		return 0
	}
	return Of(c)
}

type valuesJSON struct {
	Known   Set               `json:"known"`
	Stuck   Set               `json:"stuck,omitempty"`
	Nonzero map[string]uint64 `json:"nonzero,omitempty"`
}

// MarshalJSON lists the known counters, the stuck ones, and the values that are not zero.
func (v Values) MarshalJSON() ([]byte, error) {
	out := valuesJSON{v.known, v.stuck, map[string]uint64{}}
	for c := range v.nonzero.Each() {
		out.Nonzero[c.String()], _ = v.Get(c)
	}
	return json.Marshal(out)
}

// UnmarshalJSON implements [json.Unmarshaler]. It passes over counters that it does not know.
func (v *Values) UnmarshalJSON(data []byte) error {
	var in valuesJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	*v = Values{known: in.Known}
	for name, n := range in.Nonzero {
		var c Counter
		if c.UnmarshalText([]byte(name)) == nil {
			v.Put(c, n, in.Stuck.Has(c))
		}
	}
	return nil
}
