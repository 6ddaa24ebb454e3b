package store

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/internal/archive"
)

// Events returns what the history in dir holds, oldest first. It needs no
// fabric, takes no lock of a sweep, and records nothing.
func Events(dir string, q history.Query) ([]history.Event, error) {
	known, err := loadKnownNodes(dir, q)
	if err != nil {
		return nil, err
	}
	filter := archive.Filter{Since: q.Since, Until: q.Until, Newest: q.Newest}
	var chosen choice
	if len(q.Targets) > 0 {
		chosen, err = known.choose(q)
		if err != nil {
			return nil, err
		}
		filter.Ports = chosen.ports()
	}
	var events []history.Event
	err = archive.Read(filepath.Join(dir, historyFile), longTimeout, func(tx *archive.Tx) { events = tx.Events(filter) })
	if err != nil {
		return nil, err
	}
	for _, e := range known.pending {
		if !e.Time.Before(q.Since) && (q.Until.IsZero() || !e.Time.After(q.Until)) {
			events = append(events, e)
		}
	}
	if len(q.Targets) > 0 {
		events = slices.DeleteFunc(events, func(e history.Event) bool { return !chosen.takes(e, known.Fabric) })
	}
	slices.SortStableFunc(events, func(a, b history.Event) int { return a.Time.Compare(b.Time) })
	if q.Newest > 0 {
		events = events[max(len(events)-q.Newest, 0):]
	}
	for i := range events {
		events[i].At, events[i].Peer = known.named(events[i].At), known.named(events[i].Peer)
	}
	return events, nil
}

// LastSweep returns the time of the last whole sweep that the history in dir has, or zero.
func LastSweep(dir string) (last time.Time, err error) {
	err = archive.Read(filepath.Join(dir, historyFile), longTimeout, func(tx *archive.Tx) {
		if seconds := tx.Progress(lastSweep); seconds != 0 {
			last = time.Unix(seconds, 0).UTC()
		}
	})
	return last, err
}

// Annotate records a note or a repair on each cable of the query's targets, at now.
func Annotate(dir string, q history.Query, by history.Signature, now time.Time) error {
	const mostCables = 1024
	known, err := loadKnownNodes(dir, q)
	if err != nil {
		return err
	}
	chosen, err := known.choose(q)
	if err != nil {
		return err
	}
	for _, stay := range chosen.stays { // A note on a module that has been replaced would go to its successor.
		if p := known.Port(stay.At.ID()); p != nil && stay.Until.IsZero() {
			chosen.add(p)
		}
	}
	subjects := chosen.cables(known.Fabric)
	if subjects == nil {
		return errors.New("that module is in no port now; name the cable that it was on")
	}
	if len(subjects) > mostCables {
		return fmt.Errorf("this would be recorded for %d cables, more than %d; name fewer", len(subjects), mostCables)
	}
	return archive.Update(filepath.Join(dir, historyFile), longTimeout, func(tx *archive.Tx) {
		for _, p := range subjects {
			addRemark(tx, p, by, now)
		}
	})
}

// addRemark records a repair of p's cable, or only a note.
func addRemark(tx *archive.Tx, p *discover.Port, by history.Signature, now time.Time) {
	e := history.Event{Time: now, Kind: history.Note, At: health.EndOf(p), Peer: health.EndOf(p.Peer), Did: by.Did, Note: by.Note, User: by.User}
	if by.Did != "" {
		e.Kind = history.Repair
	}
	describe(tx, p)
	tx.Add(e)
}

// ofAnotherCable reports whether e has an end that is not in ends and still exists
// elsewhere in f. An end that is gone from f was replaced, so the cable is the same.
func ofAnotherCable(e history.Event, ends []discover.PortID, f *discover.Fabric) bool {
	for _, end := range []health.End{e.At, e.Peer} {
		if p := f.Port(end.ID()); p != nil && p.Peer != nil && !slices.Contains(ends, end.ID()) {
			return true
		}
	}
	return false
}

// knownNodes are all the nodes that a state directory has heard of, cabled as they are remembered.
type knownNodes struct {
	*discover.Fabric
	dir     string
	pending []history.Event // of the journal, and not yet in the history
}

func loadKnownNodes(dir string, q history.Query) (knownNodes, error) {
	if _, err := os.Stat(dir); err != nil {
		return knownNodes{}, fmt.Errorf("there is no history: %w; give the --state of the sweeps", err)
	}
	a := knownNodes{dir: dir}
	var graph discover.Builder
	var journalErr error
	recorded := false
	err := archive.Read(filepath.Join(dir, historyFile), longTimeout, func(tx *archive.Tx) {
		recorded = true
		tx.Graph(&graph)
		a.pending, _, journalErr = journalEvents(dir, tx.Progress)
	})
	if err != nil {
		return a, fmt.Errorf("the history cannot be read, and was left as it is: %w", err)
	}
	if !recorded {
		a.pending, _, journalErr = journalEvents(dir, func(string) int64 { return 0 })
	}
	if journalErr != nil {
		return a, journalErr
	}
	if err := addRemembered(&graph, dir); err != nil {
		return a, err
	}
	for _, e := range a.pending {
		addEnd(&graph, e.At)
		addEnd(&graph, e.Peer)
	}
	a.Fabric, err = graph.Fabric()
	if err == nil {
		q.Names.Apply(a.Fabric)
		a.Fabric = sweep.Tagged(a.Fabric, q.Places, func(serial string) []discover.PortID {
			return lists.Map(a.stays(serial), func(s history.Stay) discover.PortID { return s.At.ID() })
		})
	}
	return a, err
}

// addRemembered takes the cabling from the baselines, if no sweep has yet put it in the history.
func addRemembered(graph *discover.Builder, dir string) error {
	cabled := false
	err := archive.Read(filepath.Join(dir, historyFile), longTimeout, func(tx *archive.Tx) { cabled = tx.HasCabling() })
	if err != nil || cabled {
		return err
	}
	prior, err := Peek(dir)
	if err != nil || prior.Cabling == nil {
		return err
	}
	return graph.Merge(prior.Cabling)
}

// Named returns the ports that entries name, without links, for looking up targets.
func Named(entries []history.Entry) (*discover.Fabric, error) {
	var graph discover.Builder
	for _, e := range slices.Backward(entries) { // A node goes by its latest name.
		addEnd(&graph, e.At)
		addEnd(&graph, e.Peer)
	}
	return graph.Fabric()
}

// addEnd adds a port that only the journal names. One that the builder refuses is not found by name.
func addEnd(graph *discover.Builder, e health.End) {
	n := graph.Node(e.GUID)
	if n == nil && e.GUID != 0 {
		n, _ = graph.AddNode(discover.Node{GUID: e.GUID, Type: smp.CA, Description: e.Name})
	}
	if n != nil {
		n.NumPorts = max(n.NumPorts, e.Port)
		_, _ = graph.AddPort(n, e.Port)
	}
}

// named returns e with its node's latest name and its label.
func (a knownNodes) named(e health.End) health.End {
	n := a.Node(e.GUID)
	if n == nil {
		return e
	}
	return health.EndOf(&discover.Port{Node: n, Number: e.Port})
}

// A choice is the ports that a query asks about. Port 0 stands for a node itself.
type choice struct {
	asked map[discover.PortID]bool
	near  map[discover.PortID]bool // their present peers, and the switches on their paths
	stays []history.Stay           // of the modules that were asked for
}

func (a knownNodes) choose(q history.Query) (choice, error) {
	c := choice{asked: map[discover.PortID]bool{}, near: map[discover.PortID]bool{}}
	var hostPorts []*discover.Port
	index := target.NewIndex(a.Fabric)
	for _, text := range q.Targets {
		terms, err := index.Find(text)
		if err != nil {
			return c, err
		}
		for _, term := range terms {
			if len(term.Matches) == 0 {
				return c, fmt.Errorf("%q matches no node or port that the history knows", term.Text)
			}
			if tag, serial, _ := target.CutTag(term.Text); tag == discover.Serial {
				c.stays = append(c.stays, a.stays(serial)...)
				continue
			}
			for _, match := range term.Matches {
				c.near[discover.PortID{Node: match.Node.GUID}] = true
				for _, p := range match.Ports() {
					c.add(p)
					if p.Node.IsHost() && p.Peer != nil {
						hostPorts = append(hostPorts, p)
					}
				}
			}
		}
	}
	if q.Paths && len(hostPorts) == 0 {
		return c, errors.New("--paths needs hosts as targets")
	}
	if q.Paths {
		for p := range route.Between(a.Fabric, hostPorts) {
			c.add(p)
		}
	}
	return c, nil
}

func (c choice) add(p *discover.Port) {
	c.asked[p.ID()] = true
	// A cable's history includes the restart or loss of the device at either end.
	c.near[discover.PortID{Node: p.Node.GUID}] = true
	if p.Peer != nil {
		c.near[p.Peer.ID()] = true
		c.near[discover.PortID{Node: p.Peer.Node.GUID}] = true
	}
}

func (c choice) ports() []discover.PortID {
	ports := lists.Map(c.stays, func(s history.Stay) discover.PortID { return s.At.ID() })
	return slices.AppendSeq(slices.AppendSeq(ports, maps.Keys(c.asked)), maps.Keys(c.near))
}

// takes reports whether e is about a port that was asked for, or about its cable before a device was replaced.
func (c choice) takes(e history.Event, f *discover.Fabric) bool {
	at, peer := e.At.ID(), e.Peer.ID()
	return slices.ContainsFunc(c.stays, func(s history.Stay) bool { return s.Covers(e) }) ||
		c.asked[at] || c.asked[peer] || c.near[at] && !ofAnotherCable(e, []discover.PortID{at}, f) || c.near[peer] && !ofAnotherCable(e, []discover.PortID{peer}, f)
}

// cables returns one end of each cable that was asked for or, if none has a cable, the ports themselves.
func (c choice) cables(f *discover.Fabric) (ends []*discover.Port) {
	var bare []*discover.Port
	for _, id := range slices.SortedFunc(maps.Keys(c.asked), discover.PortID.Compare) {
		switch p := f.Port(id); {
		case p.Internal():
		case p.Peer == nil:
			bare = append(bare, p)
		case !c.asked[p.Peer.ID()] || id.Compare(p.Peer.ID()) < 0:
			ends = append(ends, p)
		}
	}
	if ends == nil {
		return bare
	}
	return ends
}

// KnownNodes returns all the nodes that dir has heard of, for looking up the targets of q.
func KnownNodes(dir string, q history.Query) (*discover.Fabric, error) {
	known, err := loadKnownNodes(dir, q)
	return known.Fabric, err
}

// Stays returns where the modules have been that q names by their serial numbers.
func Stays(dir string, q history.Query) ([]history.Stay, error) {
	known, err := loadKnownNodes(dir, q)
	if err != nil {
		return nil, err
	}
	chosen, err := known.choose(q)
	return chosen.stays, err
}

func (a knownNodes) stays(serial string) (stays []history.Stay) {
	// The history has just been read, so a failure now is rare, and shows as a target that matches nothing.
	_ = archive.Read(filepath.Join(a.dir, historyFile), longTimeout, func(tx *archive.Tx) { stays = tx.Stays(serial) })
	for i := range stays {
		stays[i].At = a.named(stays[i].At)
		if n := a.Node(stays[i].At.GUID); n != nil {
			stays[i].Model = n.Device.String()
		}
	}
	return stays
}
