package store_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/recheck"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

var (
	storyCount = flag.Uint64("stories", 24, "how many stories TestStories tells")
	firstStory = flag.Uint64("first-story", 0, "the seed of the first")
)

// An incident happens at noon on one day of a story.
type incident struct {
	day  int
	kind string
	pick int // chooses its cable, and its details
}

var incidentKinds = []string{
	"fault", "fault", "fault", "repair", "repair", "pull", "host reboot", "host reboot", "switch reboot", "rack loses power",
	"new switch", "new adapter", "our clear", "their clear", "daytime sweep", "daytime look", "prolog", "unread night", "new LID",
	"recheck", "they clear daily",
}

// TestStories tells generated stories to the nightly sweep, and shrinks one that it gets wrong.
func TestStories(t *testing.T) {
	seeds := []uint64{86, 1105, 1379, 1590, 1772} // Each has shown a fault that the first few do not.
	for seed := *firstStory; seed < *firstStory+*storyCount; seed++ {
		seeds = append(seeds, seed)
	}
	slices.Sort(seeds)
	for _, seed := range slices.Compact(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			days := 10 + r.IntN(21)
			story := make([]incident, 3+r.IntN(days/2))
			for i := range story {
				story[i] = incident{1 + r.IntN(days), incidentKinds[r.IntN(len(incidentKinds))], r.IntN(1000)}
			}
			slices.SortStableFunc(story, func(a, b incident) int { return a.day - b.day })
			wrong := tell(t, story, days)
			for i := len(story) - 1; i >= 0 && wrong != nil; i-- {
				shorter := slices.Delete(slices.Clone(story), i, i+1)
				if err := tell(t, shorter, days); err != nil {
					story, wrong = shorter, err
				}
			}
			if wrong != nil {
				t.Errorf("%v\nin the story %v", wrong, story)
			}
		})
	}
}

// A telling is a world, a state directory that watches it, and what that owes the operator.
type telling struct {
	*site
	*world
	day    int
	unread string // the leaf that answers no counter query tonight
	daily  bool   // another tool clears all errors each noon

	known    map[*cable]bool // its fault has been reported
	brokenOn map[*cable]int
	touched  map[*cable]int // the last day on which its counters were reset or not read, or it was down
	suspect  map[*cable]int // the last day on which it was faulty, or dropped for being handled
	restarts map[string]int // the last day of each device's
	open     map[string]bool
	ended    int // findings that the reports have resolved
	log      []string
}

// tell returns the first thing that the runs get wrong.
func tell(t *testing.T, story []incident, days int) (err error) {
	dir, err := os.MkdirTemp(t.TempDir(), "")
	must(t, err)
	defer os.RemoveAll(dir)
	synctest.Test(t, func(t *testing.T) {
		s := &telling{
			site: siteIn(t, dir), world: newWorld(), open: map[string]bool{}, restarts: map[string]int{},
			known: map[*cable]bool{}, brokenOn: map[*cable]int{}, touched: map[*cable]int{}, suspect: map[*cable]int{},
		}
		s.extras.Quick = true
		noise := rand.New(rand.NewPCG(uint64(days), 1))
		s.pass(noise)
		s.sweep(s.scenario()...)
		// At the end all is repaired, and a fortnight must do to resolve it.
		for s.day = 1; s.day <= days+14 && err == nil && (s.day <= days+2 || len(s.open) > 0); s.day++ {
			s.after(day / 2)
			s.pass(noise)
			if s.daily {
				s.theyClear()
			}
			for _, i := range story {
				if i.day == s.day && err == nil {
					err = s.happen(i)
				}
			}
			for _, c := range s.cables {
				if s.day == days+1 && c.fault != nil {
					s.repair(c)
				}
			}
			s.after(day / 2)
			s.pass(noise)
			err = cmp.Or(err, s.checkNight(s.sweep(s.scenario()...)))
		}
		if err = cmp.Or(err, s.checkEnd()); err != nil {
			err = fmt.Errorf("day %d: %w\n%s", s.day-1, err, strings.Join(s.log, "\n"))
		}
	})
	return err
}

func (s *telling) scenario() []string {
	edits := s.edits()
	if s.unread != "" {
		edits = append(edits, "{match: "+s.unread+", dead_pma: true}")
	}
	return append(edits, twoRails)
}

func (s *telling) repair(c *cable) {
	c.drop()
	c.fault, s.known[c], s.suspect[c] = nil, false, s.day
}

func (s *telling) restart(drops int, devices ...string) {
	s.world.restart(drops, devices...)
	for _, device := range devices {
		s.restarts[device] = s.day
		for _, e := range s.devices[device] {
			s.touched[e.cable] = s.day
		}
	}
}

func (s *telling) happen(i incident) error {
	c, detail := s.cables[i.pick%len(s.cables)], i.pick/len(s.cables)
	// Half of the incidents meet a faulty cable, since that is where they mislead.
	if faulty := slices.DeleteFunc(slices.Clone(s.cables), func(c *cable) bool { return c.fault == nil }); len(faulty) > 0 && i.kind != "fault" && (detail%2 == 0 || i.kind == "repair") {
		c = faulty[i.pick%len(faulty)]
	}
	leaf, host, drops := c.ends[0].device, c.host(), 1+detail%3
	// The sweep runs from node001, and needs its way in.
	wayIn := c == s.cables[0]
	s.log = append(s.log, fmt.Sprintf("day %d: %s at %v (%d)", s.day, i.kind, c, detail))
	switch {
	case i.kind == "fault" && c.fault == nil:
		faults := []fault{{"SymbolErrorCounter", 0, 100}, {"SymbolErrorCounter", 1, 5000}, {"PortRcvErrors", 1, 600}, {flaps, 0, 30}, {flaps, 0, 6}, {"SymbolErrorCounter", 0, 8}}
		c.fault, s.brokenOn[c] = &faults[detail%len(faults)], s.day
		s.log = append(s.log, fmt.Sprint("  ", *c.fault))
	case i.kind == "repair" && c.fault != nil:
		s.repair(c)
	case i.kind == "pull" && !wayIn:
		c.drop()
		c.pulled, s.suspect[c], s.touched[c] = true, s.day, s.day
	case i.kind == "host reboot" && host != "":
		s.restart(drops, host)
	case i.kind == "switch reboot":
		s.restart(drops, c.ends[detail%2].device)
	case i.kind == "rack loses power":
		rack := []string{leaf}
		for _, e := range s.devices[leaf] {
			if h := e.cable.host(); h != "" && detail>>e.port&1 == 0 {
				rack = append(rack, h)
			}
		}
		s.restart(drops, rack...)
	case i.kind == "new switch" && host == "", i.kind == "new adapter" && host != "" && !wayIn:
		old := c.ends[1]
		if i.kind == "new switch" {
			old = c.ends[detail%2]
		}
		s.serial++
		s.guids[old.node] = 0x7000 + 0x10*s.serial
		s.restart(1, old.device)
	case i.kind == "our clear" && !c.pulled && s.unread == "":
		if _, err := s.surveyor(s.scenario()...).Clear(s.Context(), survey.ClearOptions{Targets: []string{c.String()}, State: s.dir}); err != nil {
			return err
		}
		c.clearErrors()
		s.touched[c] = s.day
	case i.kind == "recheck" && !c.pulled && s.unread == "":
		return s.recheck(c)
	case i.kind == "their clear", i.kind == "they clear daily":
		s.theyClear()
		s.daily = s.daily || i.kind == "they clear daily"
	case i.kind == "daytime sweep":
		return s.checkReport(s.sweep(s.scenario()...), true)
	case i.kind == "daytime look":
		return s.checkReport(s.sweepWith(s.options(leaf), s.scenario()...), false)
	case i.kind == "prolog" && host != "":
		return s.checkReport(s.qualify([]string{host}, s.scenario()...), false)
	case i.kind == "unread night":
		s.unread = leaf
		for _, e := range s.devices[leaf] {
			s.touched[e.cable] = s.day + 1
		}
	case i.kind == "new LID" && host != "" && !wayIn:
		s.serial++
		s.lids[c.ends[1].node] = 100 + s.serial
	}
	return nil
}

func (s *telling) theyClear() {
	for _, c := range s.cables {
		c.clearErrors()
		s.touched[c] = s.day
	}
}

// recheck must not call a cable quiet whose fault is known and goes on.
func (s *telling) recheck(c *cable) error {
	edits := append(s.scenario(), busy)
	if f := c.fault; f != nil {
		e := c.ends[f.end]
		edits = append([]string{fmt.Sprintf("{match: %s/%d, growth: {%s: %v}}", e.node, e.port, f.counter, float64(f.perDay)/day.Seconds())}, edits...)
	}
	opts := survey.ClearOptions{Targets: []string{c.String()}, State: s.dir, Extras: s.extras}
	r, err := s.surveyor(edits...).Recheck(s.Context(), opts, survey.AsLongAsNeeded)
	if err != nil {
		return err
	}
	c.clearErrors()
	s.touched[c] = s.day
	if r.Cables[0].Outcome == recheck.Quiet && s.known[c] {
		return fmt.Errorf("%v is called quiet: %s", c, r.Cables[0].Message)
	}
	return nil
}

// cableOf returns the cable that a finding is about, or nil.
func (s *telling) cableOf(f health.Finding) *cable {
	for _, at := range []health.End{f.At, f.Peer} {
		for _, e := range s.devices[at.Name] {
			if e.port == int(at.Port) { // An adapter has another name than its host, but its peer is a leaf.
				return e.cable
			}
		}
	}
	return nil
}

// checkReport holds for every run: nothing is said against a healthy cable, no healthy host is listed,
// and a finding resolves once, after its repair.
func (s *telling) checkReport(v health.Verdict, whole bool) error {
	// What has been reported stays until it is proved gone, and another schedule's first look reaches back further.
	mayBeBlamed := func(c *cable, f health.Finding) bool {
		return c.fault != nil || s.suspect[c] > 0 && (!whole || !f.New || s.day <= max(s.suspect[c], s.touched[c])+1)
	}
	var open []string
	for _, f := range v.Findings {
		if f.Severity == health.Info {
			continue
		}
		s.log = append(s.log, fmt.Sprintf("day %d:    %v %s", s.day, f.Severity, f.Message))
		c := s.cableOf(f)
		switch {
		case f.Check == health.CheckRestart && s.restarts[f.At.Name] > 0 && f.Hosts == nil:
		case f.Check == health.CheckUnread && s.unread != "" && f.Hosts == nil:
		case c == nil || !mayBeBlamed(c, f):
			return fmt.Errorf("a false alarm: %s", f.Message)
		case len(f.Hosts) > 1 || len(f.Hosts) == 1 && (f.Hosts[0] != c.host() || c.fault == nil && s.day-s.suspect[c] > 7):
			return fmt.Errorf("%v is listed for: %s", f.Hosts, f.Message)
		}
		if whole {
			open = append(open, s.placeOf(f))
			s.known[c] = s.known[c] || c != nil && c.fault != nil && isAbout(f, c.fault) && s.brokenOn[c] > s.suspect[c]
		}
	}
	for _, f := range v.Resolved {
		s.log = append(s.log, fmt.Sprintf("day %d:    resolved %s", s.day, f.Message))
		if c := s.cableOf(f); c != nil && s.known[c] && isAbout(f, c.fault) && !f.Since.Before(s.dateOf(s.brokenOn[c])) {
			return fmt.Errorf("resolved, and not repaired: %s", f.Message)
		}
		if whole {
			if !s.open[s.placeOf(f)] && !slices.ContainsFunc(v.Resolved, func(other health.Finding) bool { return other.ID() != f.ID() && s.placeOf(other) == s.placeOf(f) }) {
				return fmt.Errorf("resolved, and not open: %s", f.Message)
			}
			delete(s.open, s.placeOf(f))
			s.ended++
		}
	}
	for _, place := range open {
		s.open[place] = true
	}
	return nil
}

func (s *telling) dateOf(storyDay int) time.Time {
	return s.now.Add(time.Duration(storyDay-s.day)*day - day/2)
}

// placeOf is equal for the findings of one fault, also on a replaced device or as a slow leak.
func (s *telling) placeOf(f health.Finding) string {
	return fmt.Sprint(f.At, f.Counter, strings.Replace(string(f.Check), "chronic", "counter", 1))
}

func isAbout(f health.Finding, fault *fault) bool {
	return f.Counter != nil && f.Counter.String() == fault.counter && f.Check != health.CheckSaturated
}

func (s *telling) reports(v health.Verdict, c *cable) bool {
	return slices.ContainsFunc(v.Findings, func(f health.Finding) bool {
		return f.Severity > health.Info && (s.cableOf(f) == c || f.Check == health.CheckUnread && s.unread == c.ends[0].device)
	})
}

// checkNight adds that a fault which goes on is reported every night. A new one must be as soon as the
// counters can show it: after a whole night in which they were left alone, or five for a slow leak.
func (s *telling) checkNight(v health.Verdict) error {
	if err := s.checkReport(v, true); err != nil {
		return err
	}
	for _, c := range s.cables {
		if c.fault != nil {
			nights := s.day - max(s.brokenOn[c], s.touched[c])
			due := nights >= 1 && c.fault.perDay != 8 || nights >= 5
			if (due && !c.pulled || s.known[c]) && !s.reports(v, c) {
				return fmt.Errorf("%v is not reported", c)
			}
		}
		if c.pulled {
			c.pulled, s.touched[c] = false, s.day+1
		}
	}
	s.unread = ""
	return nil
}

// checkEnd holds the history against the reports.
func (s *telling) checkEnd() error {
	if len(s.open) > 0 {
		return fmt.Errorf("never resolved: %v", slices.Sorted(maps.Keys(s.open)))
	}
	kinds, superseded := map[history.Kind]int{}, 0
	for _, e := range s.events() {
		if kinds[e.Kind]++; strings.Contains(e.Message, "goes on as another") {
			superseded++
		}
	}
	if kinds[history.Finding] != kinds[history.Resolved] || kinds[history.Finding] != s.ended+superseded {
		return fmt.Errorf("the reports resolved %d findings; the history opened %d and resolved %d", s.ended, kinds[history.Finding], kinds[history.Resolved])
	}
	return nil
}
