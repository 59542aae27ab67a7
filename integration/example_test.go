package integration_test

import (
	"context"
	"fmt"
	"log"

	"github.com/dacewdm/dacewdm/checkpoints"
	"github.com/dacewdm/dacewdm/datasets"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/integration"
	"github.com/dacewdm/dacewdm/mscn"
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
