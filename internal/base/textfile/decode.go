package textfile

import (
	"bytes"
	"fmt"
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
	encoding, err := htmlindex.Get(charsetOf(data))
	if err != nil {
		return nil, false, undecodable(data, name)
	}
	text, err = encoding.NewDecoder().Bytes(data)
	switch {
	case err != nil:
		return nil, false, undecodable(data, name)
	case bytes.ContainsRune(text, utf8.RuneError):
		return nil, false, undecodable(text, name)
	}
	return text, true, nil
}

// charsetOf returns Windows-1252 unless the detector is sure of another. It goes by
// the letters of prose, so a table of names and numbers leaves it with wild guesses or none.
func charsetOf(data []byte) string {
	const sure = 60 // of 100
	best := chardet.Result{Charset: "windows-1252", Confidence: sure}
	candidates, _ := chardet.NewTextDetector().DetectAll(data) // it fails if there is none
	for _, c := range candidates {
		if c.Charset == "UTF-8" { // with a few damaged bytes, which must not spoil the rest
			return c.Charset
		}
		// Equals come in no fixed order.
		if c.Confidence > best.Confidence || c.Confidence == best.Confidence && c.Charset < best.Charset {
			best = c
		}
	}
	return best.Charset
}

// undecodable names the line of the first byte that is not UTF-8, or that was replaced.
func undecodable(data []byte, name string) error {
	line := 1 + bytes.Count(data[:bytes.IndexRune(data, utf8.RuneError)], []byte("\n"))
	return fmt.Errorf("%s:%d: the text cannot be decoded; save the file as UTF-8", name, line)
}
