// Command papers reruns the experiments of the DACE and DBMS Fitting papers, and writes the tables and plots of
// docs/papers.md. Run it at the root of the repository, after "dacewdm fetch job-light synthetic". Its arguments name
// the parts to run, or else all run. It keeps each result in a folder, so a second run does only what is missing.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/goccy/go-json"

	"github.com/dacewdm/dacewdm/internal/outfile"
	"github.com/dacewdm/dacewdm/studies/internal/study"
)

const page, plots = "docs/papers.md", "docs/papers"

var (
	sets    = flag.String("sets", "", "a `folder` with a folder of train.jsonl.gz and test.jsonl.gz for each published workload")
	fitting = flag.String("fitting", "", "the `folder` of the DBMS Fitting paper's measurements")
	scratch = flag.String("scratch", filepath.Join(os.TempDir(), "dacewdm-papers"), "a `folder` for finished results")

	ctx = context.Background()
)

func main() {
	flag.Parse()
	study.Check(os.MkdirAll(*scratch, 0o755))
	study.Check(os.MkdirAll(plots, 0o755))
	for _, part := range []struct {
		name string
		run  func()
	}{{"tables", tables}, {"bases", coldStart}, {"ablations", ablations}, {"pipelines", pipelines}} {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), part.name) {
			part.run()
		}
	}
}

// once returns what an earlier run kept under the key, or else computes and keeps it.
func once[T any](compute func() T, key ...any) (result T) {
	path := filepath.Join(*scratch, url.PathEscape(fmt.Sprintf("%v.json", key)))
	if kept, err := os.ReadFile(path); err == nil && json.Unmarshal(kept, &result) == nil {
		return result
	}
	result = compute()
	study.Check(outfile.WriteBytes(path, study.Must(json.Marshal(result))))
	return result
}
