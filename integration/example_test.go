package integration_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/dacewdm/dacewdm/checkpoints"
	"github.com/dacewdm/dacewdm/datasets"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/integration"
	"github.com/dacewdm/dacewdm/mscn"
	"github.com/dacewdm/dacewdm/plan"
)

func ExampleTrain() {
	queries, err := datasets.Workload(datasets.ExampleTrain)
	if err != nil {
		log.Fatal(err)
	}
	dace, err := encoder.Load(checkpoints.DACE)
	if err != nil {
		log.Fatal(err)
	}
	model, err := integration.Train(context.Background(), queries[:100], integration.Options{Base: mscn.Base{}, Encoder: dace})
	if err != nil {
		log.Fatal(err)
	}
	qerrors, err := integration.Evaluate(model, queries[100:])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("half the predictions are within a factor of 1.5:", qerrors.Median < 1.5)
	// Output: half the predictions are within a factor of 1.5: true
}

func ExampleLoad() {
	path := filepath.Join(os.TempDir(), fmt.Sprint("example-", os.Getpid(), ".safetensors"))
	if err := small().Save(path); err != nil {
		log.Fatal(err)
	}
	model, err := integration.Load(path, integration.LoadOptions{})
	if err := errors.Join(err, os.Remove(path)); err != nil {
		log.Fatal(err)
	}
	p, _, err := plan.Parse([]byte("Seq Scan on orders  (cost=0.00..3000.00 rows=100000 width=40)"))
	if err != nil {
		log.Fatal(err)
	}
	predictions, err := model.Intervals(0.9, p)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("surely under a second:", predictions[0].High < 1000)
	fmt.Println("familiar:", predictions[0].Familiar)
	// Output:
	// surely under a second: true
	// familiar: false
}

func ExampleModel_Update() {
	ctx, model, today := context.Background(), small(), slowed(heldOut[:100], 3)
	drift, err := model.Drift(ctx, today)
	if err != nil || !drift.Found {
		log.Fatal(err)
	}
	update, err := model.Update(ctx, today, integration.UpdateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(update.Adopted, "because", update.Reason) // update.Model is the one to go on with either way
	// Output: true because held-out new queries improved
}
