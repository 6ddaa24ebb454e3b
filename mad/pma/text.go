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

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Set) UnmarshalText(text []byte) error {
	*s = 0
words:
	for word := range strings.FieldsSeq(string(text)) {
		for _, g := range groups {
			if word == g.name {
				*s |= g.set
				continue words
			}
		}
		var c Counter
		if err := c.UnmarshalText([]byte(word)); err != nil {
			return err
		}
		*s |= Of(c)
	}
	return nil
}

type valuesJSON struct {
	Known   Set                `json:"known"`
	Stuck   Set                `json:"stuck,omitempty"`
	Nonzero map[Counter]uint64 `json:"nonzero,omitempty"`
}

// MarshalJSON lists the known counters, the stuck ones, and the values that are not zero.
func (v Values) MarshalJSON() ([]byte, error) {
	out := valuesJSON{v.known, v.stuck, map[Counter]uint64{}}
	for c := range v.nonzero.Each() {
		out.Nonzero[c], _ = v.Get(c)
	}
	return json.Marshal(out)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Values) UnmarshalJSON(data []byte) error {
	var in valuesJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	*v = Values{known: in.Known}
	for c, n := range in.Nonzero {
		v.Put(c, n, in.Stuck.Has(c))
	}
	return nil
}
