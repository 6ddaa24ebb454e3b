package pool_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/internal/base/pool"
)

func TestLimitHoldsForTasksThatTasksAdd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, p := time.Now(), pool.New(3)
		p.Go(func() {
			for range 12 {
				p.Go(func() { time.Sleep(time.Second) })
			}
		})
		p.Wait()
		if took := time.Since(began); took != 4*time.Second {
			t.Errorf("twelve seconds of work on three workers took %v", took)
		}
	})
}

func TestPanicReachesTheCallerThoughOthersAreStuck(t *testing.T) {
	stuck := make(chan struct{})
	defer close(stuck)
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.HasPrefix(cause, "broken\n") {
			t.Errorf("recovered %q", cause)
		}
	}()
	pool.Each([]func(){func() { <-stuck }, func() { panic("broken") }}, func(_ int, task func()) { task() })
}

func TestPacedPoolGrowsOnlyWhileThereIsRoom(t *testing.T) {
	for _, c := range []struct {
		room     bool
		from, to time.Duration
	}{{true, time.Second, 1100 * time.Millisecond}, {false, 4 * time.Second, 4 * time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			began, p := time.Now(), pool.NewPaced(func() bool { return c.room })
			for range 1000 {
				p.Go(func() { time.Sleep(time.Second) })
			}
			p.Wait()
			if took := time.Since(began); took < c.from || took > c.to {
				t.Errorf("with room %v, a thousand seconds of waiting took %v", c.room, took)
			}
		})
	}
}
