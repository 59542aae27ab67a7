package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dacewdm/dacewdm/internal/textfile"
)

// shell runs commands in a scratch folder that holds the binary, a model, and workloads named by their size.
type shell struct {
	context.Context
	dir string
	err error
}

// run needs GNU time: Linux would charge a child that Go starts with its parent's peak memory.
func (s *shell) run(line string, words ...string) (took, megabytes float64) {
	command := exec.CommandContext(s, "time", slices.Concat([]string{"-qf", "%M", "-o", "peak"}, strings.Fields(line), words)...)
	var stderr bytes.Buffer
	command.Dir, command.Stderr = s.dir, &stderr
	var err error
	if took = seconds(func() { err = command.Run() }); err != nil && s.err == nil && command.ProcessState.ExitCode() != 3 {
		s.err = fmt.Errorf("%s: %w: %s", line, err, &stderr)
	}
	peak, _ := os.ReadFile(filepath.Join(s.dir, "peak"))
	kilobytes, _ := strconv.ParseFloat(strings.TrimSpace(string(peak)), 64)
	return took, kilobytes / 1024
}

func (s *shell) fastest(times int, line string, words ...string) (took, megabytes float64) {
	took, megabytes = s.run(line, words...)
	for range times - 1 {
		again, _ := s.run(line, words...)
		took = min(took, again)
	}
	return took, megabytes
}

func (s *shell) prepare() error {
	if out, err := exec.CommandContext(s, "go", "build", "-o", s.dir, "./cmd/dacewdm").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	text, err := textfile.ReadAll("bench/lahman/train.jsonl.zst")
	lines := slices.Collect(bytes.Lines(text))
	for _, size := range []int{1, 300, 1000, 3000, 10_000, 30_000, 100_000} {
		if err == nil {
			err = os.WriteFile(filepath.Join(s.dir, strconv.Itoa(size)), slices.Concat(lines[len(lines)-size:]...), 0o600)
		}
	}
	s.run("./dacewdm train --workload 1000 --no-compare")
	return err
}

func timeCommands(ctx context.Context) (err error) {
	s := &shell{Context: ctx}
	if s.dir, err = os.MkdirTemp("", "dacewdm-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.dir) //nolint:errcheck // it is scratch
	if err := s.prepare(); err != nil {
		return err
	}
	const model = " --model model.safetensors "
	one, _ := s.fastest(20, "./dacewdm predict"+model+"1")
	loads, _ := s.fastest(2, *python+" -c", "import json\nfor line in open('100000'): json.loads(line)")
	fmt.Printf("predict on one plan: %.0f ms. Python's json.loads on 100,000 lines: %.2f s.\n", 1000*one, loads)

	table := newTable("command", "queries", "s", "MB", "ten times as many: s", "MB", "ratio of s", "of MB")
	for _, c := range []struct {
		line    string
		queries int
	}{
		{"predict" + model, 10_000}, {"embed --out h2.npy", 10_000}, {"eval" + model + "--workload", 10_000},
		{"import --out imported", 10_000}, {"drift" + model + "--workload", 10_000}, {"rank" + model, 10_000}, {"explain" + model, 1000},
		{"update --out updated" + model + "--workload", 1000}, {"train --no-compare --out trained --workload", 300},
		{"train --no-compare --out trained --workload", 3000}, {"finetune --out tuned --epochs 5 --workload", 1000}, {"pretrain --out own --epochs 2", 1000},
	} {
		name, _, _ := strings.Cut(c.line, " ")
		repeats := map[string]int{"predict": 2, "embed": 2}[name]
		few, fewMB := s.fastest(repeats, "./dacewdm "+c.line, strconv.Itoa(c.queries))
		many, manyMB := s.fastest(repeats, "./dacewdm "+c.line, strconv.Itoa(10*c.queries))
		table.Add(name, c.queries, few, int(fewMB), many, int(manyMB), many/few, manyMB/fewMB)
	}
	if s.err != nil {
		return s.err
	}
	return table.Flush()
}
