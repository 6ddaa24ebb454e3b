package keys

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/mad"
)

// write saves files, given as names and texts, side by side, and returns the first one's path.
func write(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, files[0])
}

func TestOneKey(t *testing.T) {
	for text, want := range map[string]uint64{
		"0x1122334455667788\n":              0x1122334455667788,
		"1122334455667788":                  0x1122334455667788,
		"0000000000000123":                  0x123,
		"DEADbeef00c0ffee":                  0xdeadbeef00c0ffee,
		"\ufeff# ours\r\n\t0XAB # note\r\n": 0xab,
		"# ours\r0xab\r":                    0xab,
		"4660":                              4660,
		"0":                                 0,
		"0x1 0xab\n\n0x2 0xab\n\n":          0xab,
		"0x1 0xab\n0x2 0x0\n0x3 0xab\n":     0xab,
		"0xab\n0x2 0x0\n":                   0xab,
		"0x1 0x0\n0x2 0x0\n":                0,
		"0xab\n0x2 0xab\n":                  0xab,
	} {
		ring, err := Load(write(t, "key", text), "")
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		if got := uint64(ring.Key(mad.ClassDirected, 0)); got != want || ring.PerPort() || ring.Key(mad.ClassMellanox, 1) != 0 {
			t.Errorf("%q gives %#x", text, got)
		}
	}
}

// The layout of both files is that of OpenSM's osm_db_pack.c and osm_db_files.c.
func TestKeyForEachPort(t *testing.T) {
	management := write(t,
		"guid2mkey", "0x0002c90300000001 0x00000000000000a1\n\n0002:C903:0000:0002 00000000000000a2\n\n0x3 0x0\n",
		"neighbors", "0x0002c90300000001:1 0x0002c90300000002:17\n\n")
	ring, err := Load(management, write(t, "guid2vskey", "0x0002c90300000002 0x55\n"))
	if err != nil {
		t.Fatal(err)
	}
	const first, second = 0x0002c90300000001, 0x0002c90300000002
	for _, c := range []struct {
		class mad.Class
		port  mad.GUID
		want  mad.Key
	}{
		{mad.ClassDirected, first, 0xa1}, {mad.ClassSMP, second, 0xa2}, {mad.ClassDirected, 3, 0}, {mad.ClassDirected, 0, 0},
		{mad.ClassMellanox, second, 0x55}, {mad.ClassMellanox, first, 0}, {mad.ClassPerformance, second, 0},
	} {
		if got := ring.Key(c.class, c.port); got != c.want {
			t.Errorf("class %#x of %v has %#x", c.class, c.port, uint64(got))
		}
	}
	if !ring.PerPort() || ring.Neighbor(first, 1) != second || ring.Neighbor(first, 2) != 0 {
		t.Errorf("neighbors are %v", ring.neighbors)
	}
	if text := fmt.Sprintf("%v %+v %#v %x", ring, *ring, mad.Options{Keys: ring}, ring); strings.Count(text, "<keys>") != 4 {
		t.Errorf("the keys are printed: %s", text)
	}
}

func TestFaultsNameTheLineAndNoKey(t *testing.T) {
	const twoPorts = "0x1 0x777a\n0x2 0x777b\n"
	for _, c := range []struct{ keys, neighbors, want string }{
		{"# none\n", "", "keys: holds no key"},
		{"\n777abc\n", "", "keys:2: want a key"},
		{"0x777777777777777777", "", "keys:1: want a key"},
		{"m_key 0x777a", "", "keys:1: want a key"},
		{"0x1 0x777a 0x777b", "", "keys:1: want a key"},
		{"00777", "", "keys:1: this key could be decimal or hexadecimal"},
		{"0x777a\n0x777b", "", "keys:2: this key differs"},
		{"0\n0x1 0x777a", "", "keys:2: this key differs"},
		{twoPorts + "0x777a", "", "keys:3: this key differs"},
		{twoPorts + "0x1 0x777c", "", "keys:3: an earlier line gives this port another key"},
		{twoPorts, "0x1:1 0x2:1\n0x777a:300 0x1:1\n", "neighbors:2: want two cable ends"},
		{strings.Repeat("\n", maxKeyFileSize+1), "", "larger than the limit of 16 MB"},
	} {
		path := write(t, "keys", c.keys, "neighbors", c.neighbors)
		_, err := Load(path, "")
		text := strings.ReplaceAll(fmt.Sprint(err), filepath.Dir(path), "")
		if !strings.Contains(text, c.want) || strings.Contains(text, "777") {
			t.Errorf("got %q, want %q", text, c.want)
		}
	}
}

func TestResembles(t *testing.T) {
	const file = "0x0002c90300a10011 0x00000000000000a1\r\n\r\n# spare\r\n0002c90300a10012 00000000000000a2\r\n0x3 0x4\r\n"
	for text, want := range map[string]bool{
		file:                           true,
		"\ufeff" + file:                true,
		"0x1234":                       true,
		"00777\n":                      true,
		"":                             false,
		"# nothing\n\n":                false,
		`0x0002c90300a10011 "leaf01"`:  false,
		`0x0002c90300a10011 "rack 01"`: false,
		"0x0002c90300a10011 rack 01":   false,
		"SymbolErrorCounter=10\n":      false,
		"SymbolErrorCounter 010\n":     false,
		"fec: 1\n":                     false,
		"leaf01,1,node001,1\n":         false,
		file + "leaf01 1":              false,
	} {
		if Resembles([]byte(text)) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
	wide := []byte{0xff, 0xfe}
	for _, c := range []byte(strings.Repeat("0x0002c90300a10011 0x00000000000000a1\r\n", 2)) {
		wide = append(wide, c, 0)
	}
	for end := len(wide) / 2; end <= len(wide); end++ {
		if !Resembles(wide[:end]) {
			t.Errorf("the first %d bytes in UTF-16 are not recognized", end)
		}
	}
}

func FuzzKeyFiles(f *testing.F) {
	f.Add("0x1 0x2\n\n0x3 0000000000000004\n")
	f.Add("0x1:1 0x2:17\n")
	f.Fuzz(func(t *testing.T, text string) {
		keys, err := readTable(strings.NewReader(text), "keys")
		if err == nil && keys.byPort != nil && keys.key(0) != 0 {
			t.Error("a port's own key would go to a stranger")
		}
		neighbors, _ := readNeighbors(strings.NewReader(text), "neighbors")
		for end, far := range neighbors {
			if end.port == 0 || far == 0 {
				t.Errorf("%v is cabled to %v", end, far)
			}
		}
	})
}
