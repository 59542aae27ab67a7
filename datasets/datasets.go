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

// Has reports whether name is that of a data set.
func Has(name string) bool {
	_, published := imdbSets[name]
	return published || name == ExampleTrain || name == ExampleTest || name == IMDBBitmaps
}

// Workload returns the executed queries of the data set of that name, or else of a file or folder.
func Workload(nameOrPath string) (queries []workload.Query, err error) {
	if data, missing := example.ReadFile("example/" + nameOrPath + ".jsonl.zst"); missing == nil {
		err = workload.Scan(bytes.NewReader(data), func(q workload.Query) error {
			queries = append(queries, q)
			return nil
		})
		return queries, err
	}
	if _, published := imdbSets[nameOrPath]; published {
		if nameOrPath, err = fetched(nameOrPath, nameOrPath); err != nil {
			return nil, err
		}
	}
	return workload.ReadExecuted(nameOrPath)
}

// Catalog returns [IMDBBitmaps] by its name, or else the catalog in a file.
func Catalog(nameOrPath string) (_ *catalog.Catalog, err error) {
	if nameOrPath == IMDBBitmaps {
		if nameOrPath, err = fetched(IMDBBitmaps, JobLight); err != nil {
			return nil, err
		}
	}
	return catalog.Read(nameOrPath)
}

func fetched(name, set string) (string, error) {
	path, err := cachePath(name + ".zst")
	if err != nil {
		return "", err
	}
	if _, err = os.Stat(path); os.IsNotExist(err) {
		err = fmt.Errorf("%s has not been fetched: run dacewdm fetch %s", name, set)
	}
	return path, err
}

func cachePath(name string) (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "dacewdm", name), err
}
