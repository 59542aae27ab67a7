package outfile

import (
	"cmp"
	"os"
	"path/filepath"
)

// pendingFile stands in for renameio's, which Windows lacks: it does not promise that a rename is atomic.
type pendingFile struct {
	*os.File
	path string
}

func newPending(path string) (*pendingFile, error) {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	return &pendingFile{file, path}, err
}

func (p *pendingFile) CloseAtomicallyReplace() error {
	if err := cmp.Or(p.Sync(), p.Close()); err != nil {
		return err
	}
	return os.Rename(p.Name(), p.path)
}

func (p *pendingFile) Cleanup() error {
	_ = p.Close() // it may be closed already
	return os.RemoveAll(p.Name())
}
