// The race detector makes a sync.Pool drop what it is given.
//go:build !race

package integration_test

import (
	"testing"

	"github.com/dacewdm/dacewdm/internal/testkit"
	"github.com/dacewdm/dacewdm/workload"
)

func TestWarmPredictionsBarelyAllocate(t *testing.T) {
	model, plans := small(), workload.Plans(heldOut)
	each := testing.AllocsPerRun(2, func() {
		for i := range plans {
			testkit.Must(model.Predict(plans[i : i+1]...))
		}
	}) / float64(len(plans))
	if each > 5 {
		t.Errorf("a prediction allocates %.1f times", each)
	}
}
