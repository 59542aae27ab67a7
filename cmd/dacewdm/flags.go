package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/dacewdm/dacewdm/catalog"
	"github.com/dacewdm/dacewdm/checkpoints"
	"github.com/dacewdm/dacewdm/datasets"
	"github.com/dacewdm/dacewdm/encoder"
	"github.com/dacewdm/dacewdm/integration"
	"github.com/dacewdm/dacewdm/internal/outfile"
	"github.com/dacewdm/dacewdm/internal/report"
	"github.com/dacewdm/dacewdm/internal/textfile"
	"github.com/dacewdm/dacewdm/workload"
)

// example names the embedded workload: its training part for training, and its test part for testing.
const example = "example"

func choiceFlag(name, usage, value string, choices ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Value: value, Usage: usage + ": " + strings.Join(choices, ", "), Action: func(_ *cli.Context, given string) error {
		if !slices.Contains(choices, given) {
			return usagef("unknown --%s %q: choose %s", name, given, strings.Join(choices, ", "))
		}
		return nil
	}}
}

func countFlag(name, usage string, value int, defaultText string) cli.Flag {
	return &cli.IntFlag{Name: name, Usage: usage, Value: value, DefaultText: defaultText, Action: func(_ *cli.Context, given int) error {
		if given < 1 {
			return usagef("--%s must be at least 1", name)
		}
		return nil
	}}
}

func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func formatFlag() cli.Flag {
	return choiceFlag("format", "`FORMAT` of the output", string(report.Aligned), string(report.Aligned), string(report.JSON), string(report.CSV))
}

func seedFlag() cli.Flag {
	return &cli.Uint64Flag{Name: "seed", Usage: "the same input and `SEED` give the same result"}
}

func threadsFlag() cli.Flag {
	return countFlag("threads", "train on `N` cores; the result is the same for any", 0, "all")
}

func dsnFlag() cli.Flag {
	return &cli.StringFlag{Name: "dsn", Usage: "connection `STRING` of the database", DefaultText: "the PG* variables"}
}

func encoderFlag() cli.Flag {
	return &cli.StringFlag{Name: "encoder", Usage: "the encoder: dace, dace-paper or a `FILE`", DefaultText: checkpoints.DACE}
}

func catalogFlag() cli.Flag {
	return &cli.StringFlag{Name: "catalog", Usage: "the database's samples, in a `FILE` from dacewdm catalog"}
}

func predictorFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "model", Usage: "a `FILE` from dacewdm train", DefaultText: "the encoder alone"},
		encoderFlag(), catalogFlag(), formatFlag(),
	}
}

func require(c *cli.Context, flags ...string) error {
	for _, flag := range flags {
		if c.String(flag) == "" {
			return usagef("%s needs --%s: see %s --help", c.Command.Name, flag, c.Command.HelpName)
		}
	}
	return nil
}

// checkOutput fails before any work if --out cannot be written, or would replace one of the inputs.
func checkOutput(c *cli.Context) error {
	if err := require(c, "out"); err != nil {
		return err
	}
	inputs := append(c.Args().Slice(), c.String("workload"), c.String("test"), c.String("catalog"), c.String("encoder"))
	if out, err := os.Stat(c.String("out")); err == nil {
		for _, input := range inputs {
			if in, err := os.Stat(input); err == nil && os.SameFile(in, out) {
				return usagef("--out %s would replace an input", input)
			}
		}
	}
	return outfile.Check(c.String("out"))
}

func format(c *cli.Context) report.Format { return report.Format(c.String("format")) }

// loadWorkload takes the name "example" to mean that part of it.
func loadWorkload(name, examplePart string) ([]workload.Query, error) {
	if isExample(name) {
		name = examplePart
	}
	return datasets.Workload(name)
}

func isExample(name string) bool {
	info, err := os.Stat(name)
	return name == example && (err != nil || info.IsDir())
}

func loadEncoder(c *cli.Context) (*encoder.DACE, error) {
	if c.Bool("paper") {
		return encoder.Load(cmp.Or(c.String("encoder"), checkpoints.DACEPaper))
	}
	return encoder.Load(cmp.Or(c.String("encoder"), checkpoints.DACE))
}

func loadCatalog(c *cli.Context) (*catalog.Catalog, error) {
	if c.String("catalog") == "" {
		return nil, nil
	}
	return datasets.Catalog(c.String("catalog"))
}

// loadPredictor returns --model, which may also be an encoder, or else --encoder.
func loadPredictor(c *cli.Context) (integration.Predictor, error) {
	if c.IsSet("model") && c.IsSet("encoder") {
		return nil, usagef("a model holds its own encoder: give --model or --encoder")
	}
	if c.IsSet("model") && c.String("model") == "" {
		return nil, usagef("--model is empty")
	}
	name := cmp.Or(c.String("model"), c.String("encoder"), checkpoints.DACE)
	file, err := checkpoints.Open(name)
	if err != nil {
		return nil, err
	}
	samples, err := loadCatalog(c)
	if err != nil {
		return nil, err
	}
	if description, _ := integration.Describe(file); samples != nil && !description.Catalog {
		note("%s was not trained with a catalog, and does not use this one", name)
	}
	if file.Kind == checkpoints.Encoder {
		dace, err := encoder.FromFile(file)
		if err != nil {
			return nil, textfile.Named(name, err)
		}
		return integration.Pretrained(dace), nil
	}
	model, err := integration.FromFile(file, integration.LoadOptions{Catalog: samples})
	if err != nil {
		return nil, textfile.Named(name, err)
	}
	return model, nil
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

func queryCount(n int) string { return plural(n, "query", "queries") }
