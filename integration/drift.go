package integration

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/internal/twosample"
	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

// Drift is how new queries compare with those that a model was trained on.
type Drift struct {
	Queries  int     `json:"queries"`
	Executed int     `json:"executed"`
	TooFew   bool    `json:"too_few"` // to tell anything, on either side
	Found    bool    `json:"drift"`
	Checks   []Check `json:"checks"`
}

// Check is one comparison.
type Check struct {
	Name    string  `json:"check"`
	Moved   bool    `json:"moved"`
	P       float64 `json:"p"` // the chance of such a difference without drift
	Finding string  `json:"finding"`
}

const (
	// FewestForDrift is the number of distinct queries below which a check is left out.
	FewestForDrift = 10
	// alarm is each check's share of false alarms. The four stay well under 5%, which leaves
	// room for a model whose few training queries happened to be unusual.
	alarm = 0.005
	// With thousands of queries, differences too small to matter are beyond chance too.
	leastErrorGrowth, leastBias = 1.15, 1.1
)

// Drift compares the queries' plans with those of training and, where they were executed, the model's errors too.
func (m *Model) Drift(ctx context.Context, queries []workload.Query) (Drift, error) {
	if len(queries) == 0 {
		return Drift{}, workload.ErrEmpty
	}
	d, thinned := Drift{Queries: len(queries), Checks: []Check{}}, thin(queries, 0)
	predictions, err := m.Intervals(DefaultLevel, workload.Plans(thinned)...)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return d, err
	}
	// Runs of one query are no more evidence than one is.
	var misses []float64
	var strange []workload.Query
	planned, executed := map[uint64]bool{}, map[uint64]bool{}
	for i, q := range thinned {
		identity := identityOf(q.Plan)
		if !planned[identity] && !predictions[i].Familiar {
			strange = append(strange, q)
		}
		if planned[identity] = true; q.Measured != nil && !executed[identity] {
			executed[identity], misses = true, append(misses, float64(fitted.Latency(q.Measured).Miss(float32(math.Log(predictions[i].Millis)))))
		}
	}
	for _, q := range queries {
		d.Executed += int(indicator(q.Measured != nil))
	}
	if d.TooFew = len(planned) < FewestForDrift || m.reference.misses.Rows == 0; d.TooFew {
		return d, nil
	}
	plans, err := m.comparePlans(queries)
	if d.Checks = append(d.Checks, plans, m.compareFamiliarity(strange, len(planned))); len(misses) >= FewestForDrift {
		d.Checks = append(d.Checks, m.compareErrors(misses), m.compareBias(misses))
	}
	d.Found = slices.ContainsFunc(d.Checks, func(c Check) bool { return c.Moved })
	return d, err
}

func median(values []float64) float64 { return wdm.Quantile(slices.Sorted(slices.Values(values)), 0.5) }

func (m *Model) comparePlans(queries []workload.Query) (Check, error) {
	now, err := m.profile(queries, 0)
	if err != nil {
		return Check{}, err
	}
	before := &m.reference.profiles
	c := Check{Name: "plans", P: twosample.Differ(*before, now, 0), Finding: "like those of training"}
	if c.Moved = c.P <= alarm; !c.Moved {
		return c, nil
	}
	var changes []string
	for trait, words := range [traits]string{"cost %s as much", "read %s as many tables", "scan %s as many rows"} {
		a, b := column(before, trait), column(&now, trait)
		if min(twosample.Larger(a, b), twosample.Larger(b, a)) < alarm {
			changes = append(changes, fmt.Sprintf(words, times(stat.Mean(b, nil)-stat.Mean(a, nil))))
		}
	}
	if c.Finding = "they have other operators or conditions"; len(changes) > 0 {
		c.Finding = "they " + strings.Join(changes, ", and ")
	}
	return c, nil
}

func times(logFactor float64) string { return fmt.Sprintf("%.3g times", math.Exp(logFactor)) }

func (m *Model) compareFamiliarity(strange []workload.Query, distinct int) Check {
	before, heldOut := int(floats.Sum(column(&m.reference.misses, unfamiliarColumn))), m.reference.misses.Rows
	c := Check{Name: "familiarity", P: twosample.Commoner(before, heldOut, len(strange), distinct)}
	c.Moved = c.P <= alarm && 20*len(strange) >= distinct
	c.Finding = fmt.Sprintf("%d%% are unfamiliar, against %d%% in training", 100*len(strange)/distinct, 100*before/heldOut)
	counts := map[string]int{}
	for _, q := range strange {
		what, name := m.config.Knowledge.novelty(q.Plan)
		counts[strings.TrimSpace(what+" "+name)]++
	}
	commonest := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	if c.Moved {
		c.Finding += ": " + strings.Join(commonest[:min(len(commonest), 4)], ", ")
	}
	return c
}

func (m *Model) compareErrors(misses []float64) Check {
	sizes := func(misses []float64) (sizes []float64) {
		for _, miss := range misses {
			sizes = append(sizes, math.Abs(miss))
		}
		return sizes
	}
	before, now := sizes(column(&m.reference.misses, missColumn)), sizes(misses)
	c := Check{Name: "errors", P: twosample.Larger(before, now)}
	c.Moved = c.P <= alarm && median(now)-median(before) > math.Log(leastErrorGrowth)
	c.Finding = fmt.Sprintf("the median q-error is %.2f, against %.2f in training", math.Exp(median(now)), math.Exp(median(before)))
	return c
}

func (m *Model) compareBias(now []float64) Check {
	before := column(&m.reference.misses, missColumn)
	c := Check{Name: "speed", P: min(2*twosample.Larger(before, now), 2*twosample.Larger(now, before), 1)}
	c.Moved = c.P <= alarm && min(math.Abs(median(now)-median(before)), math.Abs(median(now))) > math.Log(leastBias)
	c.Finding = "the median query takes " + times(-median(now)) + " as long as predicted"
	return c
}
