package health

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestAStageIsStuckOnlyWhileWorkWaitsAndNoneIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, steps := range [][]struct {
			done           uint64
			waiting, stuck bool
		}{
			{{5, false, false}, {5, false, false}, {5, true, false}}, // idle, and then new work
			{{5, true, false}, {6, true, false}, {7, true, false}},   // busy
			{{5, true, false}, {5, true, true}, {6, true, false}},    // stuck, and then freed
		} {
			stage := Stage{Name: "intake"}
			check := Check{Patience: time.Minute, Stages: func() []Stage { return []Stage{stage} }}
			for i, step := range steps {
				stage.Read = func(context.Context) (uint64, bool, error) { return step.done, step.waiting, nil }
				if err := check.Alive(t.Context()); (err != nil) != step.stuck {
					t.Errorf("step %d of %v: got %v", i, steps, err)
				}
				time.Sleep(time.Hour)
			}
		}
	})
}
