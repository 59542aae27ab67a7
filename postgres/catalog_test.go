package postgres_test

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dacewdm/dacewdm/catalog"
	"github.com/dacewdm/dacewdm/internal/testkit"
	"github.com/dacewdm/dacewdm/postgres"
	"github.com/dacewdm/dacewdm/postgres/querygen"
	"github.com/dacewdm/dacewdm/postgres/sandbox"
	"github.com/dacewdm/dacewdm/wdm"
	"github.com/dacewdm/dacewdm/workload"
)

// readCatalog takes it through its file.
func readCatalog(t *testing.T, conn *postgres.Conn, o postgres.CatalogOptions) *catalog.Catalog {
	t.Helper()
	path := filepath.Join(t.TempDir(), "catalog")
	testkit.Check(t, testkit.Must(conn.ReadCatalog(t.Context(), o)).Write(path))
	return testkit.Must(catalog.Read(path))
}

func TestPredicatesEvaluateAsInPostgreSQL(t *testing.T) {
	dsn := testkit.Database(t, testkit.SQL(`
		CREATE TYPE mood AS ENUM ('sad', 'happy');
		CREATE TABLE t AS SELECT nullif(n % 10, 3) AS i, 9007199254740990 + n % 6 AS big, (n % 20 / 10.0)::real AS r,
			(CASE WHEN n % 50 = 0 THEN 'NaN' ELSE n % 7 / 2.0 END)::numeric AS d, nullif('aé_%' || n % 30, 'aé_%4') AS s,
			('c' || n % 4)::char(6) AS c, ('v' || n % 5)::varchar(9) AS v, nullif(n % 3, 0) = 1 AS b,
			CASE WHEN n = 1 THEN 'infinity' ELSE date '2020-01-01' + n END AS day, timestamptz '2020-01-01 00:00+00' + n * interval '1 h' AS at,
			(enum_range(NULL::mood))[1 + n % 2] AS m, repeat('x', 10 * n) || 'y' AS long
		FROM generate_series(1, 300) n`))
	conn, admin := connect(t, dsn), testkit.Admin(t, dsn)
	samples := readCatalog(t, conn, postgres.CatalogOptions{})
	sample := func(where string) catalog.Sample {
		return wdm.NewQuery(testkit.Must(conn.Plan(t.Context(), "SELECT * FROM t WHERE "+where)), samples).Estimates.Samples[0]
	}
	for _, where := range []string{
		"i = 4", "i <> 4", "i < 4.5", "-1 < i", "i IS NULL", "i IS NOT NULL", "i IN (1, 2, 99)", "i NOT IN (1, 2)", "i > 7 OR s IS NULL",
		"NOT (i > 2 AND b)", "b", "NOT b", "big = 9007199254740993", "big > 9007199254740992", "r = '0.1'", "r > 0.1", "r <= 0.3",
		"d > 2", "d = 'NaN'", "d = 1.50", "s = 'aé_%7'", "s > 'aé_%2'", `s LIKE 'a_\_\%1%'`, "s NOT LIKE '%2_'", "s LIKE '%%é%9'",
		"c = 'c1  '", "c IN ('c1', 'c2')", "v <> 'v1'", "v IN ('v1', 'v3')", "day > '2020-06-01'", "day < timestamp '2020-02-01 12:00'",
		"at BETWEEN '2020-01-03 05:30+05:30' AND '2020-01-05'", "m = 'happy'", "long IS NOT NULL",
	} {
		var want float64
		testkit.Check(t, admin.QueryRow(t.Context(), "SELECT count(*) FROM t WHERE "+where).Scan(&want))
		if got := sample(where); !got.Known || math.Abs(300*got.Share-want) > 0.01 {
			t.Errorf("%s: known %t with %g rows, and the server finds %g", where, got.Known, 300*got.Share, want)
		}
	}
	for _, where := range []string{
		"i + 1 = 4", "i = big", "r::int = 1", "i::text = '1'", "s ~ '7'", "s ILIKE 'A%'", "c LIKE 'c1'", "m > 'sad'", "long LIKE '%y'",
		"at::date = '2020-01-02'", "day < timestamptz '2020-02-01'", "v::varchar(1) = 'v'", "i NOT IN (1, NULL, 2)", "i = 1 OR length(s) = 5",
		"day > current_date", "i = (SELECT 1)",
	} {
		if got := sample(where); got.Known {
			t.Errorf("%s: taken as known, with the share %g", where, got.Share)
		}
	}
}

func TestJoinRowsBeatThePlanner(t *testing.T) {
	for _, layout := range []sandbox.Layout{"forum", "league"} {
		dsn := testkit.Database(t, sandbox.Synthetic(layout, 1, 12_000))
		conn, path := connect(t, dsn), filepath.Join(t.TempDir(), "w.jsonl")
		samples := readCatalog(t, conn, postgres.CatalogOptions{SampleRows: 2000})
		statements := testkit.Must(querygen.Generate(t.Context(), testkit.Must(conn.ReadSchema(t.Context())), querygen.MSCN, 120, 1))
		testkit.Must(conn.Collect(t.Context(), statements, path, postgres.CollectOptions{SkipNodeTimes: true}))

		var ours, planner []float64
		joins := 0
		for _, q := range testkit.Must(workload.ReadFile(path)) {
			if top := q.Plan.Nodes[1]; top.Kind.IsJoin() && !q.Measured.TimedOut {
				joins++
				miss := math.Log(max(q.Measured.Nodes[1].Rows, 1) / top.Rows)
				if estimate := wdm.NewQuery(q.Plan, samples).Estimates.Nodes[1]; estimate.Known {
					ours, planner = append(ours, math.Exp(math.Abs(miss-estimate.Correction))), append(planner, math.Exp(math.Abs(miss)))
				}
			}
		}
		got, theirs := wdm.Summarize(ours), wdm.Summarize(planner)
		if got.Count < joins*9/10 || got.Median > 1.15 || got.P90 >= theirs.P90 {
			t.Errorf("%s, of %d joins: the catalog has %+v, the planner %+v", layout, joins, got, theirs)
		}
	}
}

func TestKeysSeenInAWorkload(t *testing.T) {
	conn := connect(t, testkit.Database(t, testkit.SQL(`
		CREATE TABLE a AS SELECT n % 10 AS x, n FROM generate_series(1, 100) n;
		CREATE TABLE b AS SELECT n * n % 10 AS y FROM generate_series(1, 100) n`)))
	p := testkit.Must(conn.Plan(t.Context(), "SELECT * FROM a JOIN b ON x = y WHERE n <= 5"))
	if wdm.NewQuery(p, readCatalog(t, conn, postgres.CatalogOptions{})).Estimates.Nodes[0].Known {
		t.Error("a join with no known key has an estimate")
	}
	samples := readCatalog(t, conn, postgres.CatalogOptions{Workload: []workload.Query{{Plan: p}}})
	q := wdm.NewQuery(p, samples)
	if got := p.Root().Rows * math.Exp(q.Estimates.Nodes[0].Correction); !q.Estimates.Nodes[0].Known || math.Abs(got-50) > 0.01 {
		t.Errorf("estimated %g rows, and 1, 4 and 5 match 50", got)
	}
	bins := make([]float32, catalog.HistogramBins)
	samples.Histogram(&q.Predicates[0], bins)
	if !slices.EqualFunc(bins[:4], []float32{1, 1, 0.5, 0}, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }) {
		t.Errorf("the histogram of the first 5%% is %v", bins)
	}
}
