package sweep_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// losesDirectedSMInfo is a transport on which managers answer only by LID.
type losesDirectedSMInfo struct{ mad.Transport }

func (l losesDirectedSMInfo) Send(to mad.Address, request mad.Packet, timeout time.Duration) error {
	if request.Class() == mad.ClassDirected && request.Attr() == smp.AttrSMInfo {
		return nil
	}
	return l.Transport.Send(to, request, timeout)
}

func TestManagerThatAnswersOnlyByLIDIsHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t)
		defer lab.Client.Close()
		lab.Client = mad.NewClient(losesDirectedSMInfo{lab.Open(lab.Local[0])}, mad.Options{})
		if s := lab.Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionManagers}}); len(s.Masters()) != 1 {
			t.Errorf("the managers are %+v, want one master", s.Managers)
		}
	})
}
