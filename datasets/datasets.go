// Package datasets opens workloads by name: the embedded example, and the published IMDB plans once they are fetched.
package datasets

import (
	"bytes"
	"embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dacewdm/dacewdm/catalog"
	"github.com/dacewdm/dacewdm/workload"
)

// The names of the data sets.
const (
	// ExampleTrain and ExampleTest are real executions on the USDA nutrient database, which no shipped encoder has seen.
	ExampleTrain = "example-train"
	ExampleTest  = "example-test"

	// These are plans on IMDB that QueryFormer's authors published. See [Fetch].
	JobLight  = "job-light"
	Synthetic = "synthetic"
	IMDBTrain = "imdb-train"
	// IMDBBitmaps is the catalog that the fetched sets' published sample bitmaps make.
	IMDBBitmaps = "imdb-bitmaps"
)

//go:embed example/*.jsonl.zst
var example embed.FS

// Workload returns the executed queries of a file, or else of the data set of that name.
func Workload(pathOrName string) (queries []workload.Query, err error) {
	data, missing := example.ReadFile("example/" + pathOrName + ".jsonl.zst")
	if missing == nil && !isFile(pathOrName) {
		err = workload.Scan(bytes.NewReader(data), func(q workload.Query) error {
			queries = append(queries, q)
			return nil
		})
		return queries, err
	}
	if _, published := imdbSets[pathOrName]; published && !isFile(pathOrName) {
		if pathOrName, err = fetched(pathOrName, pathOrName); err != nil {
			return nil, err
		}
	}
	return workload.ReadExecuted(pathOrName)
}

// Catalog returns the catalog in a file, or else [IMDBBitmaps] by its name.
func Catalog(pathOrName string) (_ *catalog.Catalog, err error) {
	if pathOrName == IMDBBitmaps && !isFile(pathOrName) {
		if pathOrName, err = fetched(IMDBBitmaps, JobLight); err != nil {
			return nil, err
		}
	}
	return catalog.Read(pathOrName)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func fetched(name, set string) (string, error) {
	path, err := cachePath(name + ".zst")
	if err == nil && !isFile(path) {
		err = fmt.Errorf("%s has not been fetched: run dacewdm fetch %s", name, set)
	}
	return path, err
}

func cachePath(name string) (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "dacewdm", name), err
}
