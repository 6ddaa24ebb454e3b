package compat

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/ibsweep/ibsweep/smp"
)

func TestBadCaches(t *testing.T) {
	good := vectors[formats](t, "formats.json").Cache
	firstNode, lastPort := binary.Size(cacheHeader{}), len(good)-binary.Size(cachePort{})
	with := func(at int, b ...byte) []byte { return slices.Concat(good[:at], b, good[at+len(b):]) }
	for want, data := range map[string][]byte{
		"cut short":              good[:len(good)-1],
		"not a file that":        []byte("#\n# Topology file: generated on Fri Dec 25\n"),
		"version 2":              with(4, 2),
		"more than 100000 nodes": with(8, 0xff, 0xff, 0xff, 0xff),
		"or 1000000 ports":       with(12, 0xff, 0xff, 0xff, 0x7f),
		"where its discovery":    with(16, 0x77),
		"node 1: no node has":    with(firstNode+76, 9),
		"with a port 200":        with(lastPort+8, 200),
		"is there twice":         slices.Concat(with(12, good[12]+1), good[lastPort:]),
	} {
		path := write(t, "cache", string(data))
		got := runIn(t, noFabric, "ibnetdiscover --load-cache "+path)
		if contains(t, got.stderr, path, want); got.status != exitFailed {
			t.Errorf("%s: exit status %d", want, got.status)
		}
	}
}

func TestCacheKeepsNoKey(t *testing.T) {
	data, key := vectors[formats](t, "formats.json").Cache, []byte("ourM_Key")
	const infoAt = 13
	copy(data[len(data)-binary.Size(cachePort{})+infoAt:], key)
	top, err := decodeCache(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(encodeCache(top), key) {
		t.Error("the key was saved again")
	}
}

// FuzzCache checks that whatever loads can be printed, and saved without loss.
func FuzzCache(f *testing.F) {
	f.Add([]byte(vectors[formats](f, "formats.json").Cache))
	f.Fuzz(func(t *testing.T, data []byte) {
		top, err := decodeCache(bytes.NewReader(data))
		if err != nil {
			return
		}
		text := topologyText{full: true, grouped: true}
		text.write(top, 0)
		writePorts(io.Discard, top)
		writeList(io.Discard, top, []smp.NodeType{smp.CA, smp.Switch, smp.Router})
		for _, n := range top.Nodes {
			linkLister{settings: true}.writeNode(&text, n)
		}
		if bytes.ContainsAny(text.Bytes(), "\x00\x1b\r") {
			t.Errorf("a control character in %q", text.Bytes())
		}
		top.SharedLIDs()
		again, err := decodeCache(bytes.NewReader(encodeCache(top)))
		if err != nil || len(again.Nodes) != len(top.Nodes) {
			t.Fatalf("saved again, it does not load whole: %v", err)
		}
		for p := range top.Ports() {
			if q := again.Port(p.ID()); p.Info != nil && (q == nil || *q.Info != *p.Info || q.GUID != p.GUID) {
				t.Errorf("%v changed", p)
			}
		}
	})
}
