// Package testkit is what the tests of several packages share: a real server, and data.
package testkit

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/dacewdm/dacewdm/postgres/sandbox"
	"github.com/dacewdm/dacewdm/workload"
)

var (
	started   *sandbox.Server
	databases atomic.Int64
	start     = sync.OnceValue(func() (err error) {
		started, err = sandbox.Start(context.Background(), sandbox.Options{Settings: []string{"jit=off"}})
		return err
	})
)

// Run runs the tests, and then stops the server if one of them started it. Call it from TestMain.
func Run(m *testing.M) int {
	code := m.Run()
	if started != nil && started.Stop() != nil {
		return 1
	}
	return code
}

// Server returns the package's server.
func Server(t testing.TB) *sandbox.Server {
	t.Helper()
	Check(t, start())
	return started
}

// EachVersion runs a test with a new server from each folder of binaries in $DACEWDM_TEST_VERSIONS, or else from the installed ones.
func EachVersion(t *testing.T, settings []string, test func(*testing.T, *sandbox.Server)) {
	t.Helper()
	folders := filepath.SplitList(os.Getenv("DACEWDM_TEST_VERSIONS"))
	for _, folder := range append(folders, "")[:max(len(folders), 1)] {
		t.Run(filepath.Base(filepath.Dir(folder)), func(t *testing.T) {
			server := Must(sandbox.Start(t.Context(), sandbox.Options{BinDir: folder, Settings: settings}))
			t.Cleanup(func() { Check(t, server.Stop()) })
			test(t, server)
		})
	}
}

// Database returns the DSN of a new database.
func Database(t testing.TB, source sandbox.Source) string {
	t.Helper()
	name := fmt.Sprint("test", databases.Add(1))
	Check(t, Server(t).Create(t.Context(), name, source))
	return started.DSN(name)
}

// SQL is the source that runs a script.
func SQL(script string) sandbox.Source {
	return func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, script)
		return err
	}
}

// Admin returns a connection with no guards, which closes with the test.
func Admin(t testing.TB, dsn string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), dsn)
	Check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must returns a value that a test cannot go on without.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// File writes a temporary file and returns its path.
func File(t testing.TB, name, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Check(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

// Path returns that of a file in the repository.
func Path(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(here, "../../..", name)
}

// Shared returns the path of public data that is kept beside the repository, and skips the test without it.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := Path(filepath.Join("../shared", name))
	if _, err := os.Stat(path); err != nil {
		t.Skip("no ", path)
	}
	return path
}

// Corpus returns the first n plans that were collected on a small database.
func Corpus(n int) []workload.Query {
	return Must(workload.ReadFile(Path("corpus/real/employees.jsonl.zst")))[:n]
}
