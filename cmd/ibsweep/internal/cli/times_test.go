package cli

import (
	"testing"
	"time"
)

func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"7d", "36H", "2027-01-15", " 2027-01-15 22:30", "2027-01-15t22:30:05+01:00", "65535d"} {
		f.Add(seed)
	}
	now := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		begin, err := parsePast(text, now, false)
		end, endErr := parsePast(text, now, true)
		if (err == nil) != (endErr == nil) || end.Before(begin) || end.Sub(begin) > 49*time.Hour {
			t.Errorf("%q is from %v (%v) to %v (%v)", text, begin, err, end, endErr)
		}
	})
}
