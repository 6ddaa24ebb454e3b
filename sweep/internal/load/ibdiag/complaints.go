package ibdiag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// readComplaints keeps ibdiagnet's own errors. Its warnings are only counted, since healthy fabrics have dozens.
func (d *dump) readComplaints(s *sweep.Snapshot) error {
	var warned []sectionName
	warnings := 0
	for _, v := range d.verdicts {
		switch {
		case len(v.lines) < 2:
		case v.name.listsWarnings():
			warned, warnings = append(warned, v.name), warnings+len(v.lines)-1
		default:
			r := rowUnder(v.lines[0])
			for _, l := range v.lines[1:] {
				s.Complaints = append(s.Complaints, complaintOf(v.name, r, l))
			}
		}
	}
	if warnings > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("The dump also has %s of ibdiagnet's own, in %s.",
			words.Count(warnings, "warning", "warnings"), words.List(slices.Compact(warned))))
	}
	return nil
}

var notInNames = lazy.Regexp(`[^A-Z0-9]+`)

// complaintOf never fails: an error in a form that we do not know must still be passed on, so the whole row stands for it.
func complaintOf(section sectionName, r *row, l line) sweep.Complaint {
	const longestEvent, longestSummary = 80, 400
	var c sweep.Complaint
	if r.fill(l.text) == nil {
		c = sweep.Complaint{Event: r.text("eventname"), Summary: r.text("summary")}
		c.At = discover.PortID{Node: mad.GUID(r.number("nodeguid", 64)), Port: mad.PortNum(r.number("portnum", 8))}
	}
	name := func(text string) string {
		return strings.Trim(notInNames().ReplaceAllString(strings.ToUpper(text), "_"), "_")
	}
	c.Event = fmt.Sprintf("%.*s", longestEvent, cmp.Or(name(c.Event), name(string(section))))
	c.Summary = fmt.Sprintf("%.*s", longestSummary, strings.TrimSpace(smp.Printable(cmp.Or(c.Summary, l.text))))
	return c
}
