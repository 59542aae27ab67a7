// Command bench times the published models beside PyTorch, on the same threads, sizes and batches.
// Our side reads real plans: run "dacewdm fetch synthetic" first.
package main

import (
	"bytes"
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/goccy/go-json"

	"github.com/dacewdm/dacewdm/internal/kernel"
	"github.com/dacewdm/dacewdm/internal/report"
)

//go:embed torch_speed.py
var peer string

// speeds is a line of the peer's output.
type speeds struct {
	Model        string  `json:"model"`
	Batch        int     `json:"batch"`
	Train        float64 `json:"train_per_s"`
	Predict      float64 `json:"predict_per_s"`
	SingleMicros float64 `json:"single_us"`
}

func main() {
	python := flag.String("python", "python3", "an `interpreter` that has PyTorch")
	threads := flag.Int("threads", runtime.GOMAXPROCS(0), "for both sides")
	flag.Parse()
	runtime.GOMAXPROCS(*threads)
	if err := run(context.Background(), *python, *threads); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, python string, threads int) error {
	plans, err := loadPlans()
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, python, "-", fmt.Sprint(threads))
	command.Stdin, command.Stderr = strings.NewReader(peer), os.Stderr
	lines, err := command.Output()
	if err != nil {
		return fmt.Errorf("the PyTorch peer: %w", err)
	}
	fmt.Printf("%d threads, %s kernels\n", threads, kernel.Name())
	table := report.NewTable(os.Stdout, report.Aligned, "model", "measure", "dacewdm", "pytorch", "ratio")
	for line := range bytes.Lines(lines) {
		var theirs speeds
		if err := json.Unmarshal(line, &theirs); err != nil {
			return err
		}
		ours, err := plans.measure(ctx, theirs.Model, theirs.Batch)
		if err != nil {
			return err
		}
		table.Add(theirs.Model, "training, plans/s", ours.Train, theirs.Train, ours.Train/theirs.Train)
		table.Add(theirs.Model, "batch prediction, plans/s", ours.Predict, theirs.Predict, ours.Predict/theirs.Predict)
		table.Add(theirs.Model, "one prediction, µs", ours.SingleMicros, theirs.SingleMicros, theirs.SingleMicros/ours.SingleMicros)
	}
	return table.Flush()
}
