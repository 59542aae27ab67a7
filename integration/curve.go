package integration

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/dacewdm/dacewdm/internal/outfile"
	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

// Curve is the study of how accuracy grows with the number of training queries.
type Curve struct {
	Contenders  []Contender
	Train, Test []workload.Query
	Sizes       []int
	Seeds       int // each draws its own training queries

	// Dir keeps each finished point, so that a run that is repeated or extended does only what is new. It may be empty.
	Dir      string
	Progress func(done, total int) // may be nil
}

// Point is one contender, trained on one draw of queries.
type Point struct {
	Contender string    `json:"contender"`
	Size      int       `json:"size"`
	Seed      uint64    `json:"seed"`
	Seconds   float64   `json:"seconds"`   // of training
	Predicted []float64 `json:"predicted"` // for each test query

	wdm.Evaluation `json:"-"`
}

// Run returns the points by size, then seed, then contender.
func (c *Curve) Run(ctx context.Context) (points []Point, err error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	work := func(size int) int { return size + 1000 }
	done, total := 0, 0
	for _, size := range c.Sizes {
		total += work(size) * c.Seeds * len(c.Contenders)
	}
	data := fingerprint(c.Train, c.Test)
	for _, size := range slices.Compact(slices.Sorted(slices.Values(c.Sizes))) {
		for seed := range uint64(c.Seeds) {
			for _, contender := range c.Contenders {
				point := Point{Contender: contender.Name, Size: size, Seed: seed}
				name := fmt.Sprintf("%x.json", sha256.Sum256(fmt.Append(nil, data, contender.Name, contender.Identity, size, seed)))
				if err := c.fill(ctx, &point, contender, name); err != nil {
					return nil, err
				}
				point.Evaluation = wdm.Evaluate(point.Predicted, c.Test)
				points = append(points, point)
				if done += work(size); c.Progress != nil {
					c.Progress(done, total)
				}
			}
		}
	}
	return points, nil
}

func (c *Curve) check() error {
	if len(c.Sizes) == 0 || c.Seeds < 1 || slices.Min(c.Sizes) < 1 || slices.Max(c.Sizes) > len(c.Train) {
		return fmt.Errorf("a curve needs a seed, and sizes from 1 to the %d training queries", len(c.Train))
	}
	for _, queries := range [][]workload.Query{c.Train, c.Test} {
		if err := workload.CheckExecuted(queries); err != nil {
			return err
		}
	}
	if c.Dir == "" {
		return nil
	}
	return os.MkdirAll(c.Dir, 0o700)
}

func (c *Curve) fill(ctx context.Context, point *Point, contender Contender, name string) error {
	if c.Dir == "" {
		return c.measure(ctx, point, contender)
	}
	path := filepath.Join(c.Dir, name)
	if saved, err := os.ReadFile(path); err == nil && json.Unmarshal(saved, point) == nil && len(point.Predicted) == len(c.Test) {
		return nil
	}
	if err := c.measure(ctx, point, contender); err != nil {
		return err
	}
	saved, err := json.Marshal(point)
	if err != nil {
		return err
	}
	return outfile.WriteBytes(path, saved)
}

func (c *Curve) measure(ctx context.Context, point *Point, contender Contender) error {
	queries, _ := Split(c.Train, point.Size, point.Seed)
	start := time.Now()
	predictor, err := contender.Fit(ctx, queries, point.Seed, nil)
	if err != nil {
		return err
	}
	point.Seconds = time.Since(start).Seconds()
	point.Predicted, err = predictor.Predict(workload.Plans(c.Test)...)
	return err
}

// fingerprint tells workloads apart by their labels and costs.
func fingerprint(parts ...[]workload.Query) string {
	hash := sha256.New()
	for _, queries := range parts {
		numbers := []float64{float64(len(queries))}
		for _, q := range queries {
			numbers = append(numbers, q.Measured.Millis, q.Plan.Root().TotalCost, float64(len(q.Plan.Nodes)))
		}
		_ = binary.Write(hash, binary.LittleEndian, numbers) // a hash takes any bytes
	}
	return string(hash.Sum(nil))
}
