package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dacewdm/dacewdm/internal/textfile"
	"github.com/dacewdm/dacewdm/studies/internal/study"
	"github.com/dacewdm/dacewdm/wdm"
)

// readRuns shuffles every file alike, so that a query's pipelines stay in the same part.
func readRuns(name string) (runs []run) {
	study.Check(textfile.Use(filepath.Join(*fitting, name+".csv"), func(text io.Reader) error {
		rows, err := csv.NewReader(text).ReadAll()
		for _, row := range rows[min(1, len(rows)):] {
			number := func(i int) float64 { return study.Must(strconv.ParseFloat(row[i], 64)) }
			runs = append(runs, run{number(0), number(1), number(2), number(3), number(4), number(5)})
		}
		return err
	}))
	rand.New(rand.NewPCG(0, 0)).Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
	return runs
}

func scoreRuns(model costModel, runs []run) wdm.Summary {
	var qerrors []float64
	for _, r := range runs {
		qerrors = append(qerrors, max(model(r)/r.micros, r.micros/model(r)))
	}
	return wdm.Summarize(qerrors)
}

var methods = []string{"Table 1 as printed", "Refined", "Black box"}

func fitAll(pipeline string, runs []run) []costModel {
	return []costModel{asPrinted(pipeline == "probe").fit(runs), refined(pipeline != "scan").fit(runs), blackBox(runs)}
}

func pipelines() {
	data := map[string][]run{"scan": readRuns("simple_sel_pipeline"), "build": readRuns("build_pipeline"), "probe": readRuns("probe_pipeline")}
	tested := len(data["scan"]) / 10
	table := study.NewTable("Median / p90", "Published", methods[0], methods[1], methods[2])
	add := func(name, published string, models []costModel, test []run) {
		row := []any{name, published}
		for _, model := range models {
			s := scoreRuns(model, test)
			row = append(row, fmt.Sprintf("%.3f / %.3f", s.Median, s.P90))
		}
		table.Add(row...)
	}
	fits := map[string][]costModel{}
	for _, p := range [][2]string{{"scan", "1.015 / 1.029"}, {"build", "1.036 / 1.066"}, {"probe", "1.040 / 1.074"}} {
		fits[p[0]] = fitAll(p[0], data[p[0]][tested:])
		add(p[0], p[1], fits[p[0]], data[p[0]][:tested])
	}
	var joins []costModel
	for i := range methods {
		joins = append(joins, func(r run) float64 { return fits["build"][i](r) + fits["probe"][i](r) })
	}
	add("a whole join, as build + probe", "", joins, readRuns("join_query")[:tested])

	smaller := fitAll("scan", slices.DeleteFunc(slices.Clone(data["scan"]), func(r run) bool { return r.kilobytes > 320_000 }))
	unseen := readRuns("simple_sel_pipeline_new_tablesizes")
	for _, kilobytes := range []float64{256_000, 512_000, 1_024_000} {
		add(fmt.Sprint("scan of ", kilobytes/1000, " MB, trained up to 320"), "like the above", smaller,
			slices.DeleteFunc(slices.Clone(unseen), func(r run) bool { return r.kilobytes != kilobytes }))
	}
	table.Write(page, "pipelines")

	efficiency := study.NewTable("% of the training runs", methods[0], methods[1], methods[2])
	for _, percent := range []int{2, 5, 10, 20, 50, 100} {
		train, row := data["scan"][tested:], []any{percent}
		for _, model := range fitAll("scan", train[:percent*len(train)/100]) {
			row = append(row, fmt.Sprintf("%.3f", scoreRuns(model, data["scan"][:tested]).Median))
		}
		efficiency.Add(row...)
	}
	efficiency.Write(page, "efficiency")
}
