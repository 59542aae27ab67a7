package datasets

import (
	"cmp"
	"context"
	"crypto/sha1"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/dacewdm/dacewdm/internal/outfile"
)

// Upstream is the pinned commit of github.com/zhaoyue-ntu/QueryFormer.
const Upstream = "https://raw.githubusercontent.com/zhaoyue-ntu/QueryFormer/f64b7f41b2fae96b03d4e9862389a79da322dce6"

// GitHub serves no larger file.
const maxDownload = 100 << 20

// manifest has a header, and then the git blob hash and the path of each upstream file.
//
//go:embed manifest.tsv
var manifest string

// imdbSet says how the upstream paths of a set's files start.
type imdbSet struct{ plans, samples string }

var imdbSets = map[string]imdbSet{
	JobLight:  {"data/imdb/job-light_plan", "data/imdb/workloads/job-light"},
	Synthetic: {"data/imdb/synthetic_plan", "data/imdb/workloads/synthetic"},
	IMDBTrain: {"data/imdb/plan_and_cost/", "data/imdb/train"},
}

type upstreamFile struct{ hash, path string }

func upstreamFiles(prefix string) (files []upstreamFile) {
	for line := range strings.Lines(manifest) {
		if hash, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); strings.HasPrefix(name, prefix) {
			files = append(files, upstreamFile{hash, name})
		}
	}
	return files
}

func (f upstreamFile) matches(data []byte) bool { return blobHash(data) == f.hash }

func blobHash(data []byte) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(data), data)))
}

// FetchOptions say where [Fetch] finds files. The zero value downloads them from [Upstream].
type FetchOptions struct {
	From     string                // a folder that holds them, at any depth
	URL      string                // a mirror of Upstream
	Progress func(done, total int) // may be nil
}

// Fetch makes a published set available by its name, in the user's cache folder, and returns its
// number of queries. It checks each file's hash, and gets no file twice. The set's sample bitmaps
// join [IMDBBitmaps], unless they are missing from o.From.
func Fetch(ctx context.Context, name string, o FetchOptions) (queries int, withBitmaps bool, err error) {
	set, known := imdbSets[name]
	if !known {
		return 0, false, fmt.Errorf("unknown data set %q: choose %s, %s or %s", name, JobLight, Synthetic, IMDBTrain)
	}
	var plans []string
	files := upstreamFiles(set.plans)
	for i, file := range files {
		cached, err := o.obtain(ctx, file)
		if err != nil {
			return 0, false, err
		}
		if plans = append(plans, cached); o.Progress != nil {
			o.Progress(i+1, len(files))
		}
	}
	if queries, err = convertPlans(name, plans); err != nil {
		return 0, false, err
	}
	var samples [2]string
	for i, extension := range []string{".csv", ".bitmaps"} {
		if samples[i], err = o.obtain(ctx, upstreamFiles(set.samples + extension)[0]); errors.Is(err, errNotOnDisk) {
			return queries, false, nil
		} else if err != nil {
			return 0, false, err
		}
	}
	return queries, true, addShares(samples[0], samples[1])
}

// obtain returns the path of the file in the cache.
func (o FetchOptions) obtain(ctx context.Context, file upstreamFile) (string, error) {
	cached, err := cachePath(filepath.Join("upstream", path.Base(file.path)))
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(cached)
	if err == nil && file.matches(data) {
		return cached, nil
	}
	if o.From != "" {
		data, err = find(o.From, file)
	} else {
		data, err = download(ctx, cmp.Or(o.URL, Upstream), file)
	}
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(cached), 0o700); err != nil {
		return "", err
	}
	return cached, outfile.WriteBytes(cached, data)
}

var errNotOnDisk = errors.New("no file of that name has the published contents")

func find(dir string, file upstreamFile) (found []byte, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != path.Base(file.path) {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil && file.matches(data) {
			found, err = data, fs.SkipAll
		}
		return err
	})
	if err == nil && found == nil {
		err = errNotOnDisk
	}
	if err != nil {
		return nil, fmt.Errorf("%s: looking for %s: %w", dir, path.Base(file.path), err)
	}
	return found, nil
}

func download(ctx context.Context, base string, file upstreamFile) ([]byte, error) {
	url := strings.TrimSuffix(base, "/") + "/" + file.path
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxDownload))
	switch {
	case response.StatusCode != http.StatusOK:
		err = errors.New(response.Status)
	case err == nil && !file.matches(data):
		err = errors.New("the contents do not have the published hash")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.URL.Redacted(), err)
	}
	return data, nil
}
