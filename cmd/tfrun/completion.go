package main

import (
	"fmt"

	"github.com/urfave/cli/v2"
)

// Both scripts ask tfrun itself, so they never fall behind its flags. They
// pass on only the command's name: after "--" the library would run the command.
const (
	bashCompletion = `_tfrun() {
  local word=${COMP_WORDS[COMP_CWORD]} choices
  case ${COMP_WORDS[COMP_CWORD-1]} in
    --branch | --into) choices=$(git for-each-ref --format='%(refname:short)' refs/heads 2>/dev/null) ;;
    --stack) choices=$(compgen -d -- "$word") ;;
    completion) choices=$'bash\nzsh\nfish' ;;
    *)
      if ((COMP_CWORD == 1)); then
        choices=$(SHELL=bash tfrun --generate-bash-completion 2>/dev/null)
      elif [[ ${COMP_WORDS[1]} != -* ]]; then
        choices=$(SHELL=bash tfrun "${COMP_WORDS[1]}" - --generate-bash-completion 2>/dev/null)
      fi
      ;;
  esac
  # Not compgen -W, which would expand a branch's name as shell code.
  local choice
  COMPREPLY=()
  while IFS= read -r choice; do
    [[ -n $choice && $choice == "$word"* ]] && COMPREPLY+=("$(printf %q "$choice")")
  done <<<"$choices"
  return 0
}
complete -F _tfrun tfrun
`
	zshCompletion = "autoload -U +X compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n" + bashCompletion
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the completion script for a shell",
		Args:      true,
		ArgsUsage: "bash|zsh|fish",
		Description: `Examples:
   source <(tfrun completion bash)
   source <(tfrun completion zsh)
   tfrun completion fish | source`,
		Action: func(c *cli.Context) (err error) {
			var script string
			switch shell := c.Args().First(); shell {
			case "bash":
				script = bashCompletion
			case "zsh":
				script = zshCompletion
			case "fish":
				script, err = c.App.ToFishCompletion()
			default:
				err = usageError(fmt.Sprintf("there is no completion for the shell %q", shell), "name one of bash, zsh and fish")
			}
			if err == nil {
				_, err = fmt.Fprint(c.App.Writer, script)
			}
			return err
		},
	}
}
