// Package smp reads subnet management attributes. It can send no Set.
//
// An attribute is its 64 bytes from the wire. Methods decode the fields in
// common use, and Layout reaches the rest.
package smp

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ibsweep/ibsweep/mad"
)

// The ids of the attributes.
const (
	AttrNodeDescription  mad.AttrID = 0x10
	AttrNodeInfo         mad.AttrID = 0x11
	AttrSwitchInfo       mad.AttrID = 0x12
	AttrPortInfo         mad.AttrID = 0x15
	AttrPKeyTable        mad.AttrID = 0x16
	AttrForwardingTable  mad.AttrID = 0x19
	AttrPortInfoExtended mad.AttrID = 0x33
	AttrMlnxGeneralInfo  mad.AttrID = 0xff17
	AttrAdaptiveInfo     mad.AttrID = 0xff20
	AttrMlnxExtPortInfo  mad.AttrID = 0xff90
)

// Get reads any attribute as it is, but for the keys in PortInfo and SMInfo, which it blanks.
func Get(ctx context.Context, c *mad.Client, to mad.Route, attr mad.AttrID, modifier uint32) ([64]byte, error) {
	class := mad.ClassDirected
	if to.LID != 0 {
		class = mad.ClassSMP
	}
	reply, err := c.Do(ctx, mad.Request{To: to, Class: class, Method: mad.Get, Attr: attr, Modifier: modifier})
	if err != nil {
		return [64]byte{}, err
	}
	switch attr {
	case AttrPortInfo:
		fMKey.Set(reply.Data(), 0)
	case 0x20: // SMInfo
		clear(reply.Data()[8:16])
	}
	return [64]byte(reply.Data()), nil
}

// GetDescription reads a node's description and makes it [Printable].
func GetDescription(ctx context.Context, c *mad.Client, to mad.Route) (string, error) {
	data, err := Get(ctx, c, to, AttrNodeDescription, 0)
	text, _, _ := bytes.Cut(data[:], []byte{0})
	return Printable(string(text)), err
}

// Printable replaces each byte of s that is not part of a printable character
// by a space. Any host's root can set its node's description.
func Printable(s string) string {
	unprintable := func(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }
	if !strings.ContainsFunc(s, unprintable) {
		return s
	}
	text := []byte(s)
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if unprintable(r) {
			copy(text[i:i+size], "    ")
		}
		i += size
	}
	return string(text)
}

// nameOf returns the text of an enumeration's value.
func nameOf[T ~uint8](names []string, v T) string {
	if int(v) < len(names) && names[v] != "" {
		return names[v]
	}
	return fmt.Sprintf("unknown(%d)", uint8(v))
}

// parseName is the inverse of nameOf, in any letter case.
func parseName[T ~uint8](names []string, kind string, text []byte, v *T) error {
	var valid []string
	for i, name := range names {
		if name == "" {
			continue
		}
		if strings.EqualFold(name, string(text)) {
			*v = T(i)
			return nil
		}
		valid = append(valid, name)
	}
	if _, err := fmt.Sscanf(string(text), "unknown(%d)", v); err == nil {
		return nil
	}
	return fmt.Errorf("%q is not a %s: use %s", text, kind, strings.Join(valid, ", "))
}
