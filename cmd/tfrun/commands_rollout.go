package main

import (
	"github.com/urfave/cli/v2"

	"gitlab.com/tfrun/tfrun/runner"
)

func rolloutCommand() *cli.Command {
	return &cli.Command{
		Name:  "rollout",
		Usage: "show, promote or abort an Argo Rollout",
		Description: `Reaches the cluster of the branch's redeploy target, or of --kubeconfig.

Examples:
   tfrun rollout status --namespace shop web
   tfrun rollout promote --namespace shop web
   tfrun rollout abort --target shop --namespace shop web`,
		Args:   true,
		Action: unknownCommand,
		Subcommands: []*cli.Command{
			rolloutAction(runner.RolloutStatus, "show its step and weight; exit 1 if it is degraded"),
			rolloutAction(runner.RolloutPromote, "end its pause, and follow it to the next one or to the end"),
			rolloutAction(runner.RolloutAbort, "go back to the stable revision"),
		},
	}
}

func rolloutAction(action runner.RolloutAction, usage string) *cli.Command {
	o := runner.RolloutOptions{Action: action}
	flags := []cli.Flag{
		&cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Destination: &o.Namespace, Usage: "the Rollout's `NAMESPACE`"},
		branchFlag(&o.Branch),
		&cli.StringFlag{Name: "target", Destination: &o.Target, Usage: "use the cluster of the redeploy target called `NAME`", DefaultText: "the only cluster"},
		&cli.StringFlag{Name: "kubeconfig", Destination: &o.Kubeconfig, Usage: "use the cluster in `FILE` instead"},
		&cli.StringFlag{Name: "context", Destination: &o.Context, Usage: "use that kubeconfig's, or KUBECONFIG's, `CONTEXT`"},
		jsonFlag(&o.JSON),
	}
	if action == runner.RolloutPromote {
		flags = append(flags, switchFlag("full", &o.Full, "pass all the steps that are left"))
	}
	return &cli.Command{
		Name: string(action), Usage: usage, Args: true, ArgsUsage: "NAME", Flags: flags,
		Before: func(c *cli.Context) error {
			o.Name = c.Args().First()
			if c.NArg() != 1 || o.Namespace == "" {
				return usageError("give --namespace and any other flags, and then the Rollout's name", helpHint(c))
			}
			return rejectEmptyFlags(c)
		},
		Action: withRunner(func(c *cli.Context, r *runner.Runner) error { return r.Rollout(c.Context, o) }),
	}
}
