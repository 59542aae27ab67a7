package integration_test

import (
	"testing"

	"github.com/dacewdm/dacewdm/integration"
	"github.com/dacewdm/dacewdm/internal/testkit"
)

func BenchmarkPredictOne(b *testing.B) {
	for _, base := range integration.Bases() {
		model := testkit.Must(integration.Train(b.Context(), training[:500], integration.Options{Base: base, Encoder: dace}))
		b.Run(base.Name(), func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				testkit.Must(model.Predict(heldOut[i%len(heldOut)].Plan))
			}
		})
	}
}
