package main

import (
	"bufio"
	"cmp"
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/dacewdm/dacewdm/internal/report"
	"github.com/dacewdm/dacewdm/internal/textfile"
	"github.com/dacewdm/dacewdm/postgres"
	"github.com/dacewdm/dacewdm/workload"
)

func predictCommand() *cli.Command {
	return &cli.Command{
		Name:      "predict",
		Usage:     "predict the latency of plans, in ms",
		ArgsUsage: "FILE... | -",
		Description: "A file holds EXPLAIN (FORMAT JSON) output or workload records.\n\n" + examples(
			"dacewdm predict --model model.safetensors plan.json",
			`psql -XAtc 'EXPLAIN (FORMAT JSON) SELECT * FROM orders' | dacewdm predict --format json -`,
			`dacewdm predict --dsn postgres:///shop --sql 'SELECT count(*) FROM orders'`),
		Flags:  append(predictorFlags(), dsnFlag(), &cli.StringFlag{Name: "sql", Usage: "have the server plan this `SELECT`, without running it"}),
		Action: predict,
	}
}

func predict(c *cli.Context) error {
	if c.IsSet("sql") == c.Args().Present() {
		return usagef("predict needs either files of plans (- for standard input) or --sql")
	}
	predictor, err := loadPredictor(c)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	table, position := report.NewTable(out, format(c), "id", "ms"), 0
	read := readPlans
	if c.IsSet("sql") {
		read = planSQL
	}
	err = read(c, func(queries []workload.Query) error {
		millis, err := predictor.Predict(workload.Plans(queries)...)
		for i := 0; err == nil && i < len(queries); i++ {
			position++
			table.Add(report.Label(&queries[i], position), millis[i])
		}
		return err
	})
	return cmp.Or(err, table.Flush(), out.Flush())
}

func planSQL(c *cli.Context, visit func([]workload.Query) error) error {
	conn, err := postgres.Connect(c.Context, c.String("dsn"))
	if err != nil {
		return err
	}
	defer conn.Close()
	p, err := conn.Plan(c.Context, c.String("sql"))
	if err != nil {
		return err
	}
	return visit([]workload.Query{{Plan: p}})
}

// readPlans passes on the queries of the command's files in batches, so that memory stays flat.
func readPlans(c *cli.Context, visit func([]workload.Query) error) error {
	const batchSize = 512
	var batch []workload.Query
	add := func(q workload.Query) (err error) {
		if batch = append(batch, q); len(batch) == batchSize {
			err, batch = errors.Join(c.Err(), visit(batch)), batch[:0]
		}
		return err
	}
	for _, path := range c.Args().Slice() {
		var err error
		if path == "-" {
			err = textfile.Named("standard input", workload.Scan(os.Stdin, add))
		} else {
			err = workload.ScanFile(path, add)
		}
		if err != nil {
			return err
		}
	}
	return visit(batch)
}
