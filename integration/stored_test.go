package integration_test

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/dacewdm/dacewdm/catalog"
	"github.com/dacewdm/dacewdm/integration"
	"github.com/dacewdm/dacewdm/internal/testkit"
	"github.com/dacewdm/dacewdm/workload"
)

// Files that users saved must go on predicting what they did. Each folder of testdata has
// those of one format version, and none of them may ever be made again.
func TestStoredFilesPredictAsTheyDid(t *testing.T) {
	models := testkit.Must(filepath.Glob("testdata/v*/*.safetensors"))
	if len(models) == 0 {
		t.Fatal("no stored models")
	}
	for _, path := range models {
		samples := testkit.Must(catalog.Read(filepath.Join(filepath.Dir(path), "catalog")))
		plans := workload.Plans(testkit.Must(workload.ReadFile(filepath.Join(filepath.Dir(path), "workload.jsonl.zst"))))
		want := strings.Fields(string(testkit.Must(os.ReadFile(strings.TrimSuffix(path, ".safetensors") + ".ms"))))
		model := testkit.Must(integration.Load(path, integration.LoadOptions{Catalog: samples}))
		for i, got := range testkit.Must(model.Predict(plans...)) {
			if math.Abs(got/testkit.Must(strconv.ParseFloat(want[i], 64))-1) > 1e-3 {
				t.Errorf("%s, plan %d: got %g ms, want %s", path, i+1, got, want[i])
			}
		}
	}
}
