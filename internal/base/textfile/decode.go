package textfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"golang.org/x/text/encoding/htmlindex"
)

// decode returns data as UTF-8. guessed says that it was in another encoding, such as the
// Windows-1252 of Excel's plain CSV, so that what is not ASCII may have come out wrong.
func decode(data []byte, name string) (text []byte, guessed bool, err error) {
	// The detector takes UTF-8 for Latin-1 if it has few letters beyond ASCII.
	if utf8.Valid(data) {
		return data, false, nil
	}
	candidates, err := chardet.NewTextDetector().DetectAll(data)
	isDamagedUTF8 := slices.ContainsFunc(candidates, func(c chardet.Result) bool { return c.Charset == "UTF-8" })
	if err != nil || isDamagedUTF8 {
		return nil, false, undecodable(data, name)
	}
	encoding, err := htmlindex.Get(slices.MinFunc(candidates, likelierFirst).Charset)
	if err != nil {
		return nil, false, undecodable(data, name)
	}
	text, err = encoding.NewDecoder().Bytes(data)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
		return nil, false, undecodable(data, name)
	}
	return text, true, nil
}

// likelierFirst settles ties, which the detector leaves to chance.
func likelierFirst(a, b chardet.Result) int {
	western := []string{"ISO-8859-1", "windows-1252"}
	return cmp.Or(b.Confidence-a.Confidence, slices.Index(western, b.Charset)-slices.Index(western, a.Charset), cmp.Compare(a.Charset, b.Charset))
}

func undecodable(data []byte, name string) error {
	line := 1 + bytes.Count(data[:bytes.IndexRune(data, utf8.RuneError)], []byte("\n"))
	return fmt.Errorf("%s:%d: the text cannot be decoded; save the file as UTF-8", name, line)
}
