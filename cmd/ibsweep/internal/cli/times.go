package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// parsePast reads a time as parseTime does, or an age.
func parsePast(text string, now time.Time, endOfDay bool) (time.Time, error) {
	if age, ok := parseSpan(text); ok {
		return now.Add(-age), nil
	}
	t, err := parseTime(text, endOfDay)
	if err != nil {
		return t, fmt.Errorf("%w, nor an age such as 90m, 36h or 7d", err)
	}
	return t, nil
}

// parseTime reads a time as people, sacct and this program write it.
// With endOfDay a bare date stands for its last second. Empty text is the zero time.
func parseTime(text string, endOfDay bool) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	if date, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		if endOfDay {
			return date.AddDate(0, 0, 1).Add(-time.Second), nil
		}
		return date, nil
	}
	stamp := strings.Replace(strings.Replace(strings.ToUpper(text), " UTC", "Z", 1), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, stamp, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2027-01-15 or 2027-01-15T22:30", text)
}

// parseSpan reads a duration, or a number of days. Its units may be capitals, but for M, which is often meant as months.
func parseSpan(text string) (time.Duration, bool) {
	if strings.Contains(text, "M") {
		return 0, false
	}
	text = strings.ToLower(strings.TrimSpace(text))
	if digits, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(digits, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err == nil
	}
	span, err := time.ParseDuration(text)
	return span, err == nil && span >= 0
}
