package compat

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/internal/wire/sa"
	"github.com/ibsweep/ibsweep/mad"
)

// An addressKind says how a destination on the command line is written.
type addressKind uint8

const (
	byLID addressKind = iota
	byGUID
	byPath
)

func (s *invocation) declareAddress() *addressKind {
	kind := new(byLID)
	s.on("Lid", "L", "the address is a LID", func() { *kind = byLID })
	s.on("Guid", "G", "the address is a port GUID, which the SA resolves", func() { *kind = byGUID })
	return kind
}

// route opens the fabric and returns the way to an address.
func (s *invocation) route(kind addressKind, text string) (to mad.Route, err error) {
	if err := s.open(); err != nil {
		return to, err
	}
	switch kind {
	case byPath:
		to.Path, err = parsePath(text)
	case byGUID:
		var guid mad.GUID
		if guid, err = number[mad.GUID](text); err == nil {
			var path sa.Path
			path, err = sa.Resolve(s.ctx, s.client, s.local, guid)
			to.LID = path.LID
		}
	case byLID:
		if to.LID, err = number[mad.LID](text); err == nil && !to.LID.Unicast() {
			err = fmt.Errorf("LID %d addresses no port", to.LID)
		}
	}
	if err != nil {
		return to, failed(err, "can't resolve destination port %s", text)
	}
	return to, nil
}

// destination returns the LID in the first of args, or the local port's if there is none.
func (s *invocation) destination(kind addressKind, args []string) (mad.LID, error) {
	if len(args) == 0 {
		err := s.open()
		return s.local.LID, err
	}
	to, err := s.route(kind, args[0])
	return to.LID, err
}

func parsePath(text string) (path mad.Path, err error) {
	for i, word := range strings.Split(strings.TrimSuffix(text, ","), ",") {
		exit, err := strconv.ParseUint(strings.TrimSpace(word), 10, 8)
		if err != nil || i == 0 && exit != 0 || i > mad.MaxHops {
			return path, fmt.Errorf("%q is not a directed route: want 0 and up to %d ports, as in 0,1,5", text, mad.MaxHops)
		}
		if i > 0 {
			path = path.Via(mad.PortNum(exit))
		}
	}
	return path, nil
}

// routeText is how headings name a destination.
func routeText(to mad.Route) string {
	if to.LID != 0 {
		return fmt.Sprintf("Lid %d", to.LID)
	}
	return "DR path slid 65535; dlid 65535; " + to.Path.String()
}
