// Command dacewdm predicts how long PostgreSQL queries will take.
package main

//go:generate go test -run TestReferenceIsCurrent . -update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/dacewdm/dacewdm/internal/report"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitDrift   = 3
)

func main() {
	app := newApp()
	err := app.Run(flagsFirst(app, os.Args))
	if err == nil {
		return
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	note("dacewdm: %s", strings.ReplaceAll(err.Error(), "\n", "; "))
	switch {
	case errors.As(err, new(usageError)):
		os.Exit(exitUsage)
	case errors.Is(err, errDrift):
		os.Exit(exitDrift)
	default:
		os.Exit(exitFailure)
	}
}

func newApp() *cli.App {
	app := &cli.App{
		Name:    "dacewdm",
		Version: version(),
		Usage:   "predict PostgreSQL query latency from plans",
		Description: examples(
			"dacewdm train --base mscn --with-dace --queries 100",
			"dacewdm predict --model model.safetensors plan.json"),
		Commands: []*cli.Command{
			trainCommand(), predictCommand(), evalCommand(), curveCommand(), embedCommand(), inspectCommand(),
			explainCommand(), rankCommand(), driftCommand(), updateCommand(), serveCommand(),
			collectCommand(), importCommand(), catalogCommand(), sandboxCommand(), fetchCommand(), pretrainCommand(), finetuneCommand(),
			workerCommand(), completionCommand(),
		},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return usagef("unknown command %q: see dacewdm --help", c.Args().First())
			}
			return cli.ShowAppHelp(c)
		},
		EnableBashCompletion:      true,
		OnUsageError:              onUsageError,
		ExitErrHandler:            func(*cli.Context, error) {},
		DisableSliceFlagSeparator: true,
	}
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = onUsageError, true
		if command.ArgsUsage == "" {
			command.Before = refuseArguments
		}
	}
	return app
}

// release is set in a packaged build.
var release string

// version is otherwise the module's: a tag, or the time and hash of the commit.
func version() string {
	if built, known := debug.ReadBuildInfo(); known && release == "" {
		return cmp.Or(built.Main.Version, "(devel)")
	}
	return release
}

type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func onUsageError(c *cli.Context, err error, _ bool) error {
	return usagef("%w: see %s --help", err, c.Command.HelpName)
}

func refuseArguments(c *cli.Context) error {
	if c.Args().Present() { // not repeated here, as it may be part of a DSN
		return usagef("%s takes flags only: see %s --help", c.Command.Name, c.Command.HelpName)
	}
	return nil
}

// flagsFirst moves a command's flags before its file names: the library stops reading flags at the first of those.
func flagsFirst(app *cli.App, args []string) []string {
	if len(args) < 2 || app.Command(args[1]) == nil || args[len(args)-1] == "--generate-bash-completion" {
		return args
	}
	takesValue := func(arg string) bool {
		return slices.ContainsFunc(app.Command(args[1]).Flags, func(f cli.Flag) bool {
			return slices.Contains(f.Names(), strings.TrimLeft(arg, "-")) && f.(cli.DocGenerationFlag).TakesValue()
		})
	}
	flags, names := slices.Clone(args[:2]), []string{"--"}
	for i := 2; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(flags, names, args[i+1:])
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			names = append(names, arg)
		case !takesValue(arg):
			flags = append(flags, arg)
		case i+1 == len(args):
			return append(flags, arg) // for the library to report
		default:
			flags, i = append(flags, arg, args[i+1]), i+1
		}
	}
	return append(flags, names...)
}

// interruptible runs an action that has something to clean up. The first signal cancels it, and a second ends the process.
func interruptible(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		context.AfterFunc(ctx, stop)
		c.Context = ctx
		return action(c)
	}
}

func examples(commands ...string) string { return "Examples:\n  " + strings.Join(commands, "\n  ") }

// note prints a line on stderr.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, report.Printable(fmt.Sprintf(format, args...)))
}
