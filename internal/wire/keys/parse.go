package keys

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/mad"
)

// The faults of a line. None quotes it, since any word in it may be a key.
var (
	errNoKey     = errors.New("want a key such as 0x1234, alone or after a port's GUID")
	errAmbiguous = errors.New("this key could be decimal or hexadecimal; write it in hexadecimal, after 0x")
	errSecondKey = errors.New("this key differs from the one before; give one key, or a port's GUID before each")
	errSamePort  = errors.New("an earlier line gives this port another key")
	errNoCable   = errors.New("want two cable ends such as 0x0002c90300a10011:1, as in OpenSM's file of this name")
)

// eachRow calls do with the words of each line that is not blank or a comment.
func eachRow(r io.Reader, name string, limit int64, do func(words []string) error) error {
	return textfile.EachLine(r, name, limit, func(_ int, line string) error {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			return nil
		}
		return do(words)
	})
}

// readTable reads a key file.
func readTable(r io.Reader, name string) (table, error) {
	byPort := map[mad.GUID]mad.Key{}
	distinct := map[mad.Key]bool{}
	shared := false
	err := eachRow(r, name, maxKeyFileSize, func(words []string) error {
		port, key, err := parseRow(words)
		if err != nil {
			return err
		}
		earlier, repeated := byPort[port]
		shared = shared || port == 0
		byPort[port] = key
		if key != 0 || port == 0 { // A port that is not set yet contradicts no key.
			distinct[key] = true
		}
		switch {
		case shared && len(distinct) > 1:
			return errSecondKey
		case repeated && earlier != key:
			return errSamePort
		}
		return nil
	})
	switch {
	case err != nil:
		return table{}, err
	case len(byPort) == 0:
		return table{}, fmt.Errorf("%s: holds no key", name)
	case shared:
		return table{shared: byPort[0]}, nil
	}
	return table{byPort: byPort}, nil
}

// Resembles reports whether data, the beginning of a text file, looks like a key
// file. Another parser's errors would quote such a file, and so reveal a key.
func Resembles(data []byte) bool {
	text, err := io.ReadAll(textfile.NewReader(bytes.NewReader(data), int64(len(data))))
	if err != nil {
		return false
	}
	// The data may end within a character of UTF-16, or between a 0x and its digits.
	text = bytes.TrimSuffix(text, []byte("\ufffd"))
	if bytes.HasSuffix(bytes.ToLower(text), []byte("0x")) {
		text = append(text, '0')
	}
	found := false
	err = eachRow(bytes.NewReader(text), "", int64(len(text)), func(words []string) error {
		found = true
		if strings.HasSuffix(words[0], ":") { // YAML such as "fec: 1" is all hexadecimal digits.
			return errNoKey
		}
		last := len(words) - 1
		if _, err := parseKey(words[last]); errors.Is(err, errAmbiguous) {
			words[last] = "0" // It is a key in either base.
		}
		_, _, err := parseRow(words)
		return err
	})
	return found && err == nil
}

// parseRow returns the port 0 for a key that stands alone.
func parseRow(words []string) (mad.GUID, mad.Key, error) {
	key, err := parseKey(words[len(words)-1])
	if err != nil || len(words) == 1 {
		return 0, key, err
	}
	port, ok := parseGUID(words[0])
	if !ok || len(words) > 2 {
		return 0, 0, errNoKey
	}
	return port, key, nil
}

// parseKey takes 16 digits for hexadecimal, with or without 0x, since that is
// how keys are printed. Other numbers are read as in C, as OpenSM reads them.
func parseKey(word string) (mad.Key, error) {
	const printedDigits = 16
	base := 0
	if len(word) == printedDigits && isHex(word) {
		base = 16
	}
	value, err := strconv.ParseUint(word, base, 64)
	switch {
	case base == 0 && isHex(word) && len(word) > 1 && word[0] == '0' && strings.Trim(word, "0") != "":
		return 0, errAmbiguous // C would take it for octal, which nobody means
	case err != nil:
		return 0, errNoKey
	}
	return mad.Key(value), nil
}

func isHex(word string) bool { return strings.Trim(word, "0123456789abcdefABCDEF") == "" }

// parseGUID reads a GUID with or without 0x, and with or without the colons of sysfs.
func parseGUID(word string) (mad.GUID, bool) {
	digits := strings.TrimPrefix(strings.ToLower(word), "0x")
	value, err := strconv.ParseUint(strings.ReplaceAll(digits, ":", ""), 16, 64)
	return mad.GUID(value), err == nil && value != 0
}

// A cableEnd is a port as OpenSM names it. All ports of a switch have one GUID.
type cableEnd struct {
	port   mad.GUID
	number mad.PortNum
}

// readNeighbors reads lines of two ends, "GUID:NUMBER GUID:NUMBER". OpenSM lists
// each cable from both, and an end whose cable has moved keeps its old line, so
// a line says nothing about its second end's neighbor.
func readNeighbors(r io.Reader, name string) (map[cableEnd]mad.GUID, error) {
	neighbors := map[cableEnd]mad.GUID{}
	err := eachRow(r, name, maxNeighborsSize, func(words []string) error {
		near, nearOK := parseCableEnd(words[0])
		far, farOK := parseCableEnd(words[len(words)-1])
		if len(words) != 2 || !nearOK || !farOK {
			return errNoCable
		}
		neighbors[near] = far.port
		return nil
	})
	return neighbors, err
}

func parseCableEnd(word string) (cableEnd, bool) {
	guid, digits, _ := strings.Cut(word, ":")
	port, ok := parseGUID(guid)
	number, err := strconv.ParseUint(digits, 10, 8)
	return cableEnd{port, mad.PortNum(number)}, ok && err == nil
}
