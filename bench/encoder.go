package main

import (
	"context"
	"time"

	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/mscn"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/queryformer"
	"github.com/dacewdm/dacewdm/wdm"
)

// encoderOverhead lets the plain and the joined model take turns, as the difference is smaller than the machine's moods.
func encoderOverhead(ctx context.Context) error {
	const epochs, turns = 25, 7 // the fewest epochs that train has at any size
	r, err := loadPlans()
	if err != nil {
		return err
	}
	var h2 nn.Matrix
	encoding := medianSeconds(func() { h2, _ = encoder.Embed(r.dace, plan.RootOnly, r.plans...) }) // DACE never fails
	table := newTable("the encoder adds, in %", "training", "batch prediction", "one prediction")
	for _, c := range []struct {
		wdm.Base
		batch int
	}{{mscn.Base{}, 512}, {queryformer.Base{}, 128}} {
		var models [2]published
		for joined, vectors := range []nn.Matrix{{}, h2} {
			if models[joined], err = r.publishedBase(ctx, c.Base, vectors); err != nil {
				return err
			}
		}
		var ratios [3][]float64
		for range turns {
			var times [2][3]float64
			for joined, m := range models {
				each, err := r.epochs(ctx, m, c.batch, 300*time.Millisecond)
				if err != nil {
					return err
				}
				times[joined][0] = epochs*quantile(each, 0) + float64(joined)*encoding
			}
			for measure, batch := range []int{c.batch, 1} {
				for joined, m := range models {
					times[joined][1+measure] = min(seconds(func() { r.predictAll(m, batch) }), seconds(func() { r.predictAll(m, batch) }))
				}
			}
			for i := range ratios {
				ratios[i] = append(ratios[i], 100*(times[1][i]/times[0][i]-1))
			}
		}
		table.Add(c.Name(), quantile(ratios[0], 0.5), quantile(ratios[1], 0.5), quantile(ratios[2], 0.5))
	}
	return table.Flush()
}
