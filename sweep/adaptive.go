package sweep

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// trialSwitches is how many switches of a model must ignore the question before the others are spared it.
const trialSwitches = 3

// An adaptiveTrial finds out whether a model of switch says if adaptive routing is on. Firmware that
// lacks those attributes may not even refuse them, and each silence holds up the window of SMPs.
type adaptiveTrial struct {
	begun, ignored atomic.Int32
	over           context.Context
	end            context.CancelFunc
}

// askAdaptive asks a switch that is known to answer SMPs. The first few of a model are asked at once. For any
// other it returns a function that waits for their result, and asks unless they were all silent.
func (a *agent) askAdaptive(n *discover.Node, to mad.Route) func() smp.Adaptive {
	if !n.Device.IsMellanox() {
		return func() smp.Adaptive { return smp.AdaptiveUnknown }
	}
	ask := sync.OnceValues(func() (smp.Adaptive, error) { return smp.GetAdaptive(mad.WithOneTry(a.ctx), a.client, to) })
	trial := a.trialOf(n.Device)
	first := trial.begun.Add(1) <= trialSwitches
	if first {
		if _, err := ask(); !errors.Is(err, mad.ErrTimeout) || trial.ignored.Add(1) == trialSwitches {
			trial.end()
		}
	}
	return func() (state smp.Adaptive) {
		if !first {
			<-trial.over.Done()
		}
		if trial.ignored.Load() < trialSwitches {
			state, _ = ask() // A failure leaves it unknown.
		}
		return state
	}
}

func (r *runner) trialOf(model smp.Device) *adaptiveTrial {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trials[model] == nil {
		trial := new(adaptiveTrial)
		trial.over, trial.end = context.WithCancel(context.Background())
		r.trials[model] = trial
	}
	return r.trials[model]
}
