package main

import (
	"cmp"
	"fmt"
	"math"
	"os"

	"github.com/goccy/go-json"
	"github.com/urfave/cli/v2"

	"github.com/dacewdm/dacewdm/checkpoints"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/integration"
	"github.com/dacewdm/dacewdm/internal/report"
	"github.com/dacewdm/dacewdm/internal/textfile"
)

func inspectCommand() *cli.Command {
	return &cli.Command{
		Name:        "inspect",
		Usage:       "say what a model or an encoder is made of",
		ArgsUsage:   "[FILE | NAME]",
		Description: examples("dacewdm inspect model.safetensors", "dacewdm inspect dace-paper --format json"),
		Flags:       predictorFlags(),
		Action:      inspect,
	}
}

type inspection struct {
	Kind    checkpoints.Kind `json:"kind"`
	Version int              `json:"format_version"`
	Weights int              `json:"weights"`
	*integration.Description
	*encoder.Config
	Identity string `json:"identity,omitempty"`
}

func inspect(c *cli.Context) error {
	if c.NArg() > 1 {
		return usagef("inspect takes one file")
	}
	name := cmp.Or(c.Args().First(), c.String("model"), c.String("encoder"), checkpoints.DACE)
	file, err := checkpoints.Open(name)
	if err != nil {
		return err
	}
	found, err := inspectFile(file)
	if err != nil {
		return textfile.Named(name, err)
	}
	if format(c) == report.JSON {
		return json.NewEncoder(os.Stdout).Encode(found)
	}
	table := report.NewTable(os.Stdout, format(c), "file", name)
	found.print(table)
	return table.Flush()
}

func inspectFile(file *checkpoints.File) (inspection, error) {
	found := inspection{Kind: file.Kind, Version: checkpoints.Version}
	for _, tensor := range file.Tensors {
		found.Weights += len(tensor.Data)
	}
	if file.Kind == checkpoints.Model {
		description, err := integration.Describe(file)
		found.Description = &description
		return found, err
	}
	dace, err := encoder.FromFile(file)
	if err == nil {
		found.Config, found.Identity = new(dace.Config()), dace.Identity()
	}
	return found, err
}

func (i inspection) print(table *report.Table) {
	table.Add("kind", i.Kind)
	table.Add("format version", i.Version)
	table.Add("weights", i.Weights)
	if i.Config != nil {
		table.Add("identity", i.Identity)
		table.Add("form", i.Form)
		table.Add("pre-trained on", plural(i.Plans, "plan", "plans"))
		table.Add("fine-tuned on", plural(i.FineTuned, "plan", "plans"))
		return
	}
	table.Add("base", cmp.Or(i.Base, "none"))
	table.Add("encoder", cmp.Or(i.Encoder, "none"))
	table.Add("head", i.Head)
	table.Add("published recipe", i.Paper)
	table.Add("needs a catalog", i.Catalog)
	table.Add("trained on", fmt.Sprintf("%s, seed %d", queryCount(i.Queries), i.Seed))
	table.Add("updates", i.Updates)
	table.Add("scale", math.Exp(float64(i.LogScale)))
	for _, stage := range i.Stages {
		table.Add("stage "+stage.Name, stage)
	}
}
