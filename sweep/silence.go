package sweep

import (
	"strings"
	"time"
)

// A Silence makes the findings on some cables or nodes info for a while.
type Silence struct {
	Target string    `json:"target"` // as it was typed
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
	User   string    `json:"user"`

	// Match are the targets that it covers. A rack or a serial number is replaced by what it stood
	// for, since a later run may lack the plan, and the module may have been changed.
	Match []string `json:"match"`
}

// Holds reports whether s is in force at some time.
func (s Silence) Holds(now time.Time) bool { return !now.Before(s.From) && now.Before(s.Until) }

func (s Silence) String() string {
	return strings.TrimSuffix("until "+s.Until.UTC().Format("2006-01-02 15:04 MST")+" by "+s.User+": "+s.Reason, ": ")
}

// Sanitize cleans a silence that comes from a file.
func (s *Silence) Sanitize() { printable(&s.Target, &s.Reason, &s.User) }
