package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

// RedeployOptions are the options of [Runner.Redeploy].
type RedeployOptions struct {
	// Branch defaults to the pipeline's, or else the checked-out one. Outside
	// CI, a feature branch gives way to the only branch that redeploys.
	Branch string
	// DryRun shows what would be redeployed, and changes nothing.
	DryRun bool
	// All redeploys the services whether or not they are owed.
	All bool
	// Project, if set, is the only project, group or named target to redeploy.
	Project string
	// Environment, if set, is a pattern for the only environments to redeploy.
	Environment string
	JSON        bool
}

func (o RedeployOptions) narrowed() bool { return o.Project != "" || o.Environment != "" }

// under tells whether path is group, or lies beneath it. GitLab ignores case.
func under(path, group string) bool {
	return strings.HasPrefix(strings.ToLower(path)+"/", strings.ToLower(group)+"/")
}

// selects tells whether s is asked for. With no environment, s stands for all
// that its project or group may hold.
func (o RedeployOptions) selects(s deploy.Service) bool {
	if s.Environment == "" {
		return o.Project == "" || under(s.Project, o.Project) || under(o.Project, s.Project)
	}
	return (o.Project == "" || under(s.Project, o.Project)) && deploy.Matches(cmp.Or(o.Environment, "*"), s.Environment)
}

// Redeploy deploys a branch's services again, each at the commit that it last
// ran. It does what an apply left owed, and nothing if nothing is.
func (r *Runner) Redeploy(ctx context.Context, o RedeployOptions) (err error) {
	ctx, end := r.begin(ctx)
	defer end(&err)
	branch, cfg, err := r.redeployingBranch(ctx, o.Branch)
	if err != nil {
		return err
	}
	if r.job != nil && !o.DryRun && !r.pipelineOwns(cfg, branch) {
		return fault.Refusef("this is %s, and only a pipeline of this project's branch %s may redeploy its services", r.job.Describe(), branch).
			Hintf("run it in that branch's pipeline, or pass --dry-run")
	}
	work, err := r.openWork()
	if err != nil {
		return err
	}
	defer r.close(work)
	p := toChange
	if o.DryRun && r.job != nil && !r.pipelineOwns(cfg, branch) {
		p = toPreview
	}
	root, cfg, err := r.currentConfig(ctx, work, cfg, branch)
	if err != nil {
		return err
	}
	workspaces, _, err := r.loadWorkspaces(root, cfg, branch, p)
	if err != nil {
		return err
	}
	debts, err := r.openDebts(ctx, work, workspaces)
	if err != nil {
		return err
	}

	redeploys := []report.Redeploy{}
	for _, d := range debts {
		if !d.Owed && !o.All {
			r.console.Progressf("%s owes no redeploy. Pass --all to redeploy anyway.", d.workspace.Name)
			continue
		}
		shown, payErr := r.pay(ctx, work, d, o)
		redeploys, err = append(redeploys, shown), errors.Join(err, payErr)
	}
	if o.JSON {
		return errors.Join(err, r.printJSON(struct {
			Redeploys []report.Redeploy `json:"redeploys"`
		}{redeploys}))
	}
	r.console.Redeploys(redeploys)
	return err
}

func (r *Runner) redeployingBranch(ctx context.Context, asked string) (string, *config.Config, error) {
	branch, cfg, err := r.mapping(ctx, asked)
	if err != nil {
		return "", nil, err
	}
	var branches []string
	for _, w := range cfg.Workspaces {
		if len(w.Redeploy) > 0 && !slices.Contains(branches, w.Branch) {
			branches = append(branches, w.Branch)
		}
	}
	switch {
	case slices.Contains(branches, branch), !cfg.LongLived(branch) && len(cfg.Review.Redeploy) > 0:
		return branch, cfg, nil
	case len(branches) == 0:
		return "", nil, fault.Errorf("no workspace has anything to redeploy").
			Hintf("list the services under a workspace's `redeploy:` in %s", config.File)
	case len(branches) == 1 && asked == "" && r.job == nil && !cfg.LongLived(branch):
		return branches[0], cfg, nil
	}
	return "", nil, fault.Errorf("the workspaces of %s have nothing to redeploy", branch).Hintf("pass --branch %s", strings.Join(branches, " or "))
}

// currentConfig returns the checkout and its configuration if it has all of
// branch, and otherwise those of the branch's tip. An older list of targets
// would settle a debt that it does not cover.
func (r *Runner) currentConfig(ctx context.Context, work *workdir.Dir, own *config.Config, branch string) (string, *config.Config, error) {
	tip, err := r.latestTip(ctx, branch)
	if err != nil || r.repo.Contains(ctx, "HEAD", tip) {
		return r.repo.Root, own, err
	}
	root, err := (&copies{repo: r.repo, dir: work.Scratch()}).ofCommit(ctx, tip)
	if err != nil {
		return "", nil, err
	}
	cfg, err := r.config(root)
	return root, cfg, err
}
