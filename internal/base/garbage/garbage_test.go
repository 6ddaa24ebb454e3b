package garbage

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func heapGoal() Bytes {
	goal := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
	metrics.Read(goal)
	return Bytes(goal[0].Value.Uint64())
}

func TestGoalFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	defer Limit(ForOneRun)()
	for _, step := range []struct{ live, goal Bytes }{{0, 128}, {64, 128}, {180, 204}, {400, 448}, {8, 128}} {
		kept := make([]byte, step.live<<20)
		near := func() bool { goal := heapGoal() >> 20; return goal >= step.goal-8 && goal <= step.goal+32 }
		runtime.GC()
		for deadline := time.Now().Add(time.Minute); !near(); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("with %d MiB live, the goal is %d MiB, want %d", step.live, heapGoal()>>20, step.goal)
			}
		}
		runtime.KeepAlive(kept)
	}
}
