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
	Delegate Delegate              // measures the points in place of this process; may be nil
}

// Delegate has each point measured elsewhere, by [Curve.Measure]. It calls finished once for each, one call at a time.
type Delegate func(ctx context.Context, points []Point, finished func(i int, measured Point) error) error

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
	work := func(p Point) int { return p.Size + 1000 }
	data, done, total := fingerprint(c.Train, c.Test), 0, 0
	var missing []Point
	var places []int
	for _, size := range slices.Compact(slices.Sorted(slices.Values(c.Sizes))) {
		for seed := range uint64(c.Seeds) {
			for _, contender := range c.Contenders {
				point := Point{Contender: contender.Name, Size: size, Seed: seed}
				if !c.recall(data, &point) {
					missing, places, total = append(missing, point), append(places, len(points)), total+work(point)
				}
				points = append(points, point)
			}
		}
	}
	measure := c.measureEach
	if c.Delegate != nil && len(missing) > 0 {
		measure = c.Delegate
	}
	err = measure(ctx, missing, func(i int, measured Point) error {
		if points[places[i]], done = measured, done+work(measured); c.Progress != nil {
			c.Progress(done, total)
		}
		return c.keep(data, measured)
	})
	if err != nil {
		return nil, err
	}
	for i := range points {
		points[i].Evaluation = wdm.Evaluate(points[i].Predicted, c.Test)
	}
	return points, nil
}

func (c *Curve) check() error {
	if len(c.Sizes) == 0 || c.Seeds < 1 || slices.Min(c.Sizes) < 1 || slices.Max(c.Sizes) > len(c.Train) {
		return fmt.Errorf("a curve needs a seed, and sizes from 1 to the %d training queries", len(c.Train))
	}
	for i, contender := range c.Contenders {
		if c.contender(contender.Name) != &c.Contenders[i] {
			return fmt.Errorf("two contenders are named %s", contender.Name)
		}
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

// contender returns nil for an unknown name.
func (c *Curve) contender(name string) *Contender {
	if at := slices.IndexFunc(c.Contenders, func(c Contender) bool { return c.Name == name }); at >= 0 {
		return &c.Contenders[at]
	}
	return nil
}

func (c *Curve) path(data string, p Point) string {
	return filepath.Join(c.Dir, fmt.Sprintf("%x.json", sha256.Sum256(fmt.Append(nil, data, p.Contender, c.contender(p.Contender).Identity, p.Size, p.Seed))))
}

func (c *Curve) recall(data string, point *Point) bool {
	if c.Dir == "" {
		return false
	}
	var kept Point
	saved, err := os.ReadFile(c.path(data, *point))
	if err != nil || json.Unmarshal(saved, &kept) != nil || len(kept.Predicted) != len(c.Test) {
		return false
	}
	*point = kept
	return true
}

func (c *Curve) keep(data string, point Point) error {
	if c.Dir == "" {
		return nil
	}
	saved, err := json.Marshal(point)
	if err != nil {
		return err
	}
	return outfile.WriteBytes(c.path(data, point), saved)
}

func (c *Curve) measureEach(ctx context.Context, points []Point, finished func(int, Point) error) error {
	for i, point := range points {
		measured, err := c.Measure(ctx, point)
		if err == nil {
			err = finished(i, measured)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Measure trains the point's contender on its draw of queries, and fills in Seconds and Predicted.
func (c *Curve) Measure(ctx context.Context, point Point) (Point, error) {
	contender := c.contender(point.Contender)
	if contender == nil || point.Size < 1 || point.Size > len(c.Train) {
		return point, fmt.Errorf("the curve has no point for %s on %d queries", point.Contender, point.Size)
	}
	queries, _ := Split(c.Train, point.Size, point.Seed)
	start := time.Now()
	predictor, err := contender.Fit(ctx, queries, point.Seed, nil)
	if err != nil {
		return point, err
	}
	point.Seconds = time.Since(start).Seconds()
	point.Predicted, err = predictor.Predict(workload.Plans(c.Test)...)
	return point, err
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
