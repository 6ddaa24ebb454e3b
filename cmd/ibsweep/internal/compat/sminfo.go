package compat

import (
	"cmp"
	"errors"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

var smStates = map[smp.SMState]string{
	smp.SMInactive: "SMINFO_NOTACT", smp.SMDiscovering: "SMINFO_DISCOVER", smp.SMStandby: "SMINFO_STANDBY", smp.SMMaster: "SMINFO_MASTER",
}

func sminfo(s *invocation) func([]string) error {
	s.declareAccess()
	kind := s.declareAddress()
	s.on("Direct", "D", "the address is a directed route", func() { *kind = byPath })
	return func(args []string) error {
		if len(args) > 1 && args[1] != "0" {
			return failure{status: exitUsage, cause: errors.New("a modifier, which changes the subnet manager, is not implemented by ibsweep")}
		}
		to, err := s.manager(*kind, args)
		if err != nil {
			return err
		}
		info, err := smp.GetSMInfo(s.ctx, s.client, to)
		if err != nil {
			return failed(err, "query")
		}
		s.printf("sminfo: sm lid %d sm guid 0x%x, activity count %d priority %d state %d %s\n", to.LID, uint64(info.GUID()),
			info.Layout().Field("SmActivity").Get(info[:]), info.Priority(), info.State(), cmp.Or(smStates[info.State()], "???"))
		return nil
	}
}

// manager returns the way to the first of args, or else to the local port's subnet manager.
func (s *invocation) manager(kind addressKind, args []string) (mad.Route, error) {
	if len(args) > 0 {
		return s.route(kind, args[0])
	}
	if err := s.open(); err != nil {
		return mad.Route{}, err
	}
	if !s.local.SMLID.Unicast() {
		return mad.Route{}, failed(errors.New("no subnet manager has set up the local port"), "query")
	}
	return mad.Route{LID: s.local.SMLID}, nil
}
