package main

import (
	"fmt"

	"github.com/urfave/cli/v2"
)

// These two ask the program itself, and leave everything but commands and flags to the shell.
const (
	bashCompletion = `_dacewdm() {
  local word=${COMP_WORDS[COMP_CWORD]}
  if ((COMP_CWORD == 1)); then
    COMPREPLY=($(compgen -W "$(SHELL= dacewdm --generate-bash-completion)" -- "$word"))
  elif [[ $word == -* ]]; then
    COMPREPLY=($(compgen -W "$(SHELL= dacewdm "${COMP_WORDS[1]}" - --generate-bash-completion 2>/dev/null)" -- "$word"))
  fi
}
complete -o default -F _dacewdm dacewdm
`
	zshCompletion = `#compdef dacewdm
if ((CURRENT == 2)); then
  compadd -- ${(f)"$(SHELL= dacewdm --generate-bash-completion)"}
elif [[ $PREFIX == -* ]]; then
  compadd -- ${(f)"$(SHELL= dacewdm $words[2] - --generate-bash-completion 2>/dev/null)"}
else
  _files
fi
`
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:        "completion",
		Usage:       "print the script that completes commands and flags in a shell",
		ArgsUsage:   "bash | zsh | fish",
		Description: examples("dacewdm completion bash > ~/.local/share/bash-completion/completions/dacewdm"),
		Action: func(c *cli.Context) error {
			fish, err := c.App.ToFishCompletion()
			script, known := map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fish}[c.Args().First()]
			if !known {
				return usagef("completion needs bash, zsh or fish")
			}
			if err == nil {
				_, err = fmt.Print(script)
			}
			return err
		},
	}
}
