package compat

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A tracer is one run of ibtracert.
type tracer struct {
	*invocation
	kind         *addressKind
	names        target.NameMap
	force, brief bool
}

func ibtracert(s *invocation) func([]string) error {
	s.declareAccess()
	s.declareNameMap()
	t := &tracer{invocation: s, kind: s.declareAddress()}
	s.flags.BoolVarP(&t.force, "force", "f", false, "trace even if the destination cannot be reached from here")
	s.flags.BoolVarP(&t.brief, "no_info", "n", false, "only GUIDs and port numbers")
	pairs := s.flags.String("ports-file", "", "trace each pair of addresses in `FILE`, one on a line")
	return func(args []string) error {
		if len(args) < 2 && *pairs == "" {
			return s.usage()
		}
		if err := s.open(); err != nil {
			return err
		}
		t.names = s.readNames()
		if *pairs != "" {
			return t.traceFile(*pairs)
		}
		if err := t.trace(args[0], args[1]); err != nil {
			return reword(err, exitFailed, "Failed to get route information")
		}
		return nil
	}
}

func (t *tracer) traceFile(path string) error {
	text, err := textfile.Load(path, maxSettings, func(r io.Reader, name string) ([]byte, error) {
		return textfile.ReadAll(r, name, maxSettings)
	})
	if err != nil {
		return failed(err, "cannot open ports-file %s", path)
	}
	pairs := 0
	for i, line := range strings.Split(string(text), "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if len(words) < 2 {
			return failed(nil, "ports-file, %s, at line %d contains bad data", path, i+1)
		}
		if err := t.trace(words[0], words[1]); err != nil {
			return reword(err, exitFailed, fmt.Sprintf("Failed to get route information at line %d", i+1))
		}
		pairs++
	}
	t.printf("%d lid/guid pairs processed from %s\n", pairs, path)
	return nil
}

func (t *tracer) trace(source, destination string) error {
	from, err := t.route(*t.kind, source)
	if err != nil {
		return err
	}
	to, err := t.route(*t.kind, destination)
	if err != nil {
		return err
	}
	start, err := t.locate(from.LID)
	if err != nil {
		return err
	}
	if !t.force {
		if _, err := t.locate(to.LID); err != nil {
			return err
		}
	}
	r := route.Probe(t.ctx, t.client, start.Way().Path, to.LID)
	if r.From == nil {
		return r.Err
	}
	return errors.Join(t.print(r, start.Way()), undelivered(r))
}

func (t *tracer) print(r route.Route, start mad.Route) error {
	if err := t.printEnd("From", r.From, start); err != nil {
		return err
	}
	for i, hop := range r.Hops {
		if r.Outcome == route.NoEntry && i == len(r.Hops)-1 {
			break // upstream looks into a switch's table before it names the switch
		}
		p := hop.To
		if t.brief {
			t.printf("[%d] -> {%v}[%d]\n", hop.From.Number, p.GUID, p.Number)
			continue
		}
		text, err := t.describe(p, hop.Way)
		if err != nil {
			return err
		}
		t.printf("[%d] -> %s port {%v}[%d] %s\n", hop.From.Number, kindWord(p), p.GUID, p.Number, text)
	}
	if r.Outcome != route.Delivered {
		return nil
	}
	return t.printEnd("To", r.Last(), r.Way())
}

func (t *tracer) printEnd(word string, p *discover.Port, way mad.Route) error {
	number := p.Number
	if p.Node.Type == smp.Switch {
		number = 0
	}
	if t.brief {
		t.printf("%s {%v}[%d]\n", word, p.Node.GUID, number)
		return nil
	}
	text, err := t.describe(p, way)
	if err == nil {
		t.printf("%s %s {%v} portnum %d %s\n", word, kindWord(p), p.Node.GUID, number, text)
	}
	return err
}

// describe returns the LIDs and the name of a port.
func (t *tracer) describe(p *discover.Port, way mad.Route) (string, error) {
	description, err := smp.GetDescription(t.ctx, t.client, way)
	name := cmp.Or(t.names[p.Node.GUID], ascii(description))
	return fmt.Sprintf(`lid %d-%d "%s"`, p.LID, int(p.LID)+1<<p.LMC-1, name), err
}

func kindWord(p *discover.Port) string {
	return strings.ToLower(cmp.Or(nodeWords[p.Node.Type].heading, "???"))
}

// locate follows the forwarding tables from the local port to a LID.
func (s *invocation) locate(lid mad.LID) (route.Route, error) {
	r := route.Probe(s.ctx, s.client, mad.Path{}, lid)
	return r, undelivered(r)
}

// undelivered says why a route does not reach its LID, or returns nil.
func undelivered(r route.Route) error {
	switch r.Outcome {
	case route.Delivered:
		return nil
	case route.Unread:
		return fmt.Errorf("the route to LID %d cannot be followed past %v: %w", r.LID, r.Way().Path, r.Err)
	}
	return fmt.Errorf("the route to LID %d ends at node %v: %s", r.LID, r.Last().Node.GUID, r.Outcome)
}
