package encoder_test

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"gonum.org/v1/gonum/mat"

	"github.com/dacewdm/dacewdm/checkpoints"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/internal/testkit"
	"github.com/dacewdm/dacewdm/internal/textfile"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
	"github.com/dacewdm/dacewdm/workload"
)

func encode(dace *encoder.DACE, scope plan.Scope, plans ...*plan.Plan) *encoder.Encoding {
	var encoding encoder.Encoding
	testkit.Must(0, dace.Encode(plans, scope, &encoding))
	return &encoding
}

func TestBatchedEqualsSingleAndSavedEqualsLoaded(t *testing.T) {
	plans := workload.Plans(testkit.Corpus(200))
	for _, name := range []string{checkpoints.DACE, checkpoints.DACEPaper} {
		dace, path := testkit.Must(encoder.Load(name)), filepath.Join(t.TempDir(), "encoder")
		testkit.Check(t, dace.Save(path))
		loaded := testkit.Must(encoder.Load(path))
		roots, millis := encode(dace, plan.RootOnly, plans...), dace.Predict(plans...)
		for i, p := range plans {
			if !slices.Equal(encode(loaded, plan.AllNodes, p).H2.Row(0), roots.H2.Row(i)) || loaded.Predict(p)[0] != millis[i] {
				t.Fatalf("%s: plan %d differs", name, i)
			}
		}
		if loaded.Identity() != dace.Identity() || roots.H2.Cols != 64 {
			t.Errorf("%s: identities %s and %s, width %d", name, loaded.Identity(), dace.Identity(), roots.H2.Cols)
		}
	}
}

// TestPaperFormIsEquations5And6 computes h2 as the paper writes it, with none of the network's shortcuts.
func TestPaperFormIsEquations5And6(t *testing.T) {
	dace := testkit.Must(encoder.Load(checkpoints.DACEPaper))
	config, tensors := dace.Config(), dace.Tensors()
	weight := func(name string) *mat.Dense {
		m := tensors["dace."+name]
		dense := mat.NewDense(m.Rows, m.Cols, nil)
		dense.Apply(func(i, j int, _ float64) float64 { return float64(m.Row(i)[j]) }, dense)
		return dense
	}
	p := &plan.Plan{Nodes: []plan.Node{
		{Kind: plan.NestedLoop, Parent: -1, End: 3, TotalCost: 900, Rows: 40},
		{Kind: plan.SeqScan, End: 2, TotalCost: 300, Rows: 70},
		{Kind: plan.IndexScan, End: 3, TotalCost: 8, Rows: 1},
	}}
	s := mat.NewDense(3, 18, nil)
	for i, slot := range []int{5, 0, 1} {
		s.Set(i, slot, 1)
		s.Set(i, 16, (math.Log1p(p.Nodes[i].TotalCost)-config.Cost.Median)/config.Cost.Spread)
		s.Set(i, 17, (math.Log1p(p.Nodes[i].Rows)-config.Rows.Median)/config.Rows.Spread)
	}
	var scores, h mat.Dense
	scores.Product(s, weight("query"), weight("key"), s.T())
	scores.Apply(func(i, j int, score float64) float64 {
		if j < i || j >= p.Nodes[i].End {
			return 0
		}
		return math.Exp(score / math.Sqrt(128))
	}, &scores)
	for i := range 3 {
		row := scores.RowView(i).(*mat.VecDense)
		row.ScaleVec(1/mat.Sum(row), row)
	}
	h.Product(&scores, s, weight("value"))
	for _, layer := range []string{"h1", "h2"} {
		var next mat.Dense
		next.Mul(&h, weight(layer+".weight"))
		bias := weight(layer + ".bias")
		next.Apply(func(_, j int, x float64) float64 { return max(x+bias.At(0, j), 0) }, &next)
		h = next
	}
	for i, got := range encode(dace, plan.AllNodes, p).H2.Data {
		if want := h.At(i/64, i%64); math.Abs(float64(got)-want) > 1e-3 {
			t.Fatalf("h2[%d] is %g, want %g", i, got, want)
		}
	}
}

func TestRedactionChangesNoFeature(t *testing.T) {
	dace := testkit.Must(encoder.Load(checkpoints.DACE))
	for line := range strings.Lines(string(testkit.Must(textfile.ReadAll(testkit.Path("datasets/example/example-test.jsonl.zst"))))) {
		var record workload.Record
		testkit.Check(t, json.Unmarshal([]byte(line), &record))
		h2 := func() []float32 { return encode(dace, plan.AllNodes, testkit.Must(record.Parse()).Plan).H2.Data }
		before := h2()
		if testkit.Check(t, record.Redact()); !slices.Equal(before, h2()) {
			t.Fatalf("redaction changes the vectors of %.200s", line)
		}
	}
}

func TestExtremePlansPredictANumber(t *testing.T) {
	const depth = 400
	chain := &plan.Plan{}
	for i := range depth {
		chain.Nodes = append(chain.Nodes, plan.Node{Kind: plan.NestedLoop, Role: plan.Inner, Parent: 2*i - 2, End: 2 * depth, Depth: i, TotalCost: 1e200, Rows: 1e100},
			plan.Node{Kind: plan.SeqScan, Parent: 2 * i, End: 2*i + 2, Depth: i + 1, TotalCost: 1e10, Rows: 1e28, Width: 2e9})
	}
	chain.Nodes[0].Parent = -1
	free := &plan.Plan{Nodes: []plan.Node{{Parent: -1, End: 1}}}
	for _, name := range []string{checkpoints.DACE, checkpoints.DACEPaper} {
		if millis := testkit.Must(encoder.Load(name)).Predict(chain, free); !(millis[0] > millis[1] && millis[1] > 0) || math.IsInf(millis[0], 0) {
			t.Errorf("%s predicts %v", name, millis)
		}
	}
}

func TestMissingWeightsAreRefused(t *testing.T) {
	if _, err := encoder.New(encoder.Config{Form: encoder.Default}, map[string]nn.Matrix{}); err == nil {
		t.Error("an encoder with no weights loads")
	}
}

func TestBuildsWithoutCgoOrTheParser(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", ".")
	list.Env = append(os.Environ(), "CGO_ENABLED=0")
	if imports := string(testkit.Must(list.Output())); strings.Contains(imports, "pg_query") || !strings.Contains(imports, "dacewdm/plan") {
		t.Errorf("the package imports:\n%s", imports)
	}
}
