package sandbox_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dacewdm/dacewdm/internal/outfile"
	"github.com/dacewdm/dacewdm/internal/testkit"
	"github.com/dacewdm/dacewdm/postgres/sandbox"
)

func TestMain(m *testing.M) { os.Exit(testkit.Run(m)) }

func ask(t *testing.T, dsn, query string) (answer string) {
	t.Helper()
	testkit.Check(t, testkit.Admin(t, dsn).QueryRow(t.Context(), "SELECT ("+query+")::text").Scan(&answer))
	return answer
}

func TestServerIsPrivateAndLeavesNothing(t *testing.T) {
	server := testkit.Must(sandbox.Start(t.Context(), sandbox.Options{Settings: []string{"listen_addresses=localhost", "work_mem=7MB"}}))
	dsn := server.DSN("postgres")
	dir := testkit.Must(url.Parse(dsn)).Query().Get("host")
	if got := ask(t, dsn, "current_setting('listen_addresses') || current_setting('work_mem')"); got != "7MB" {
		t.Errorf("the address and work_mem are %q", got)
	}
	for _, path := range []string{dir, filepath.Join(dir, ".s.PGSQL.5432")} {
		if mode := testkit.Must(os.Stat(path)).Mode(); mode.Perm() != 0o700 {
			t.Errorf("%s has the mode %v", path, mode)
		}
	}
	testkit.Check(t, server.Stop())
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder is still there")
	}
}

func TestStartFailures(t *testing.T) {
	for want, options := range map[string]sandbox.Options{
		"holds no initdb":               {BinDir: t.TempDir()},
		"neither empty nor a sandbox's": {Dir: filepath.Dir(testkit.File(t, "thesis.txt", "mine"))},
		"no_such_setting":               {Settings: []string{"no_such_setting=1"}},
	} {
		if _, err := sandbox.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func folder(t *testing.T, pets string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"schema.sql": "CREATE TABLE owner (id int PRIMARY KEY, name text);\r\nCREATE TABLE pet (name text PRIMARY KEY, owner int);\r\n" +
			"-- after load\r\nALTER TABLE pet ADD FOREIGN KEY (owner) REFERENCES owner NOT VALID;",
		"owner.csv":  "\ufeffname,id\r\n\"Smith, A\",1\r\n,2\r\n",
		"pet.csv.gz": pets,
	} {
		testkit.Check(t, outfile.WriteText(filepath.Join(dir, name), []byte(text)))
	}
	return dir
}

func TestFolderScaledAndIndexed(t *testing.T) {
	server := testkit.Server(t)
	testkit.Check(t, server.Create(t.Context(), "my pets", sandbox.Scaled(sandbox.Folder(folder(t, "name,owner\nRex,1\nTom,1\nstray,9\n")), 3)))
	for range 2 {
		testkit.Check(t, server.AddIndexes(t.Context(), "my pets", sandbox.ForeignKeys))
	}
	for query, want := range map[string]string{
		"SELECT count(*) FROM pet": "9",
		"SELECT count(*) FROM pet JOIN owner o ON o.id = owner WHERE o.name = 'Smith, A'": "6",
		"SELECT count(*) FROM pg_indexes WHERE tablename = 'pet'":                         "2",
		"SELECT reltuples FROM pg_class WHERE relname = 'owner'":                          "6",
	} {
		if got := ask(t, server.DSN("my pets"), query); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func TestBadRowNamesItsFileAndLine(t *testing.T) {
	server := testkit.Server(t)
	err := server.Create(t.Context(), "broken", sandbox.Folder(folder(t, "name,owner\nRex,1\nTom,one\n")))
	if err == nil || !strings.Contains(err.Error(), "pet.csv.gz: COPY pet, line 3") {
		t.Errorf("got %v", err)
	}
	if got := ask(t, server.DSN("postgres"), "SELECT count(*) FROM pg_database WHERE datname = 'broken'"); got != "0" {
		t.Error("the half-loaded database has its name")
	}
}

func TestSyntheticIsRepeatableAndConsistent(t *testing.T) {
	const digest = `SELECT md5(string_agg(query_to_xml('SELECT sum(hashtext(t::text)) FROM ' || tablename || ' t', false, true, '')::text, '' ORDER BY tablename))
		FROM pg_tables WHERE schemaname = 'public'`
	for _, layout := range sandbox.Layouts() {
		first, second := testkit.Database(t, sandbox.Synthetic(layout, 5, 2000)), testkit.Database(t, sandbox.Synthetic(layout, 5, 2000))
		if ask(t, first, digest) != ask(t, second, digest) {
			t.Errorf("%s: one seed gives two databases", layout)
		}
		_, err := testkit.Admin(t, first).Exec(t.Context(), ask(t, first,
			`SELECT coalesce(string_agg(format('ALTER TABLE %s VALIDATE CONSTRAINT %I', conrelid::regclass, conname), '; '), '') FROM pg_constraint WHERE contype = 'f'`))
		if err != nil {
			t.Errorf("%s: %v", layout, err)
		}
	}
}
