package textfile_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dacewdm/dacewdm/internal/outfile"
	"github.com/dacewdm/dacewdm/internal/testkit"
	"github.com/dacewdm/dacewdm/internal/textfile"
)

func TestLimitsHoldOnDiskAndDecompressed(t *testing.T) {
	const size = 1 << 20
	want := strings.Repeat("x", size)
	for _, name := range []string{"plain", "packed.gz", "packed.zst"} {
		path := filepath.Join(t.TempDir(), name)
		testkit.Check(t, outfile.WriteText(path, []byte(want)))
		data := testkit.Must(textfile.ReadUpTo(path, size))
		if _, err := textfile.ReadUpTo(path, len(data)-1); !errors.Is(err, textfile.ErrTooLarge) {
			t.Errorf("%s, a byte too long on disk: %v", name, err)
		}
		if text, err := textfile.DecodeUpTo(data, size); err != nil || string(text) != want {
			t.Errorf("%s, at the limit: %d bytes, %v", name, len(text), err)
		}
		if _, err := textfile.DecodeUpTo(data, size-1); !errors.Is(err, textfile.ErrTooLarge) {
			t.Errorf("%s, a byte too long decompressed: %v", name, err)
		}
	}
}
