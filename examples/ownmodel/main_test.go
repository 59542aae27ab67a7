package main

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dacewdm/dacewdm/datasets"
	"github.com/dacewdm/dacewdm/integration"
	"github.com/dacewdm/dacewdm/workload"
)

func TestDACEHelpsUnderBothHeads(t *testing.T) {
	points, err := compare(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for head := range slices.Chunk(points, 3) {
		if plain, joined := head[0], head[2]; joined.Median >= plain.Median {
			t.Errorf("%s has %g, and %s %g", plain.Contender, plain.Median, joined.Contender, joined.Median)
		}
	}
}

func TestSavedModelNeedsItsParts(t *testing.T) {
	queries, _ := datasets.Workload(datasets.ExampleTrain)
	path := filepath.Join(t.TempDir(), "model")
	trained, err := integration.Train(t.Context(), queries[:50], integration.Options{Base: tableBag{}, Encoder: estimates{}})
	if err != nil || trained.Save(path) != nil {
		t.Fatal("cannot train and save: ", err)
	}
	if _, err := integration.Load(path, integration.LoadOptions{Encoder: estimates{}}); !errors.Is(err, integration.ErrOtherBase) {
		t.Errorf("without the base: %v", err)
	}
	loaded, err := integration.Load(path, integration.LoadOptions{Base: tableBag{}, Encoder: estimates{}})
	if err != nil {
		t.Fatal(err)
	}
	want, _ := trained.Predict(workload.Plans(queries)...)
	if got, err := loaded.Predict(workload.Plans(queries)...); err != nil || !slices.Equal(got, want) {
		t.Errorf("the loaded model predicts otherwise: %v", err)
	}
}
