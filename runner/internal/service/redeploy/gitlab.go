package redeploy

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/replay"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
)

// SharedToken is the token that gitlab targets fall back on. Feature pipelines
// can read it, so the right to deploy is best kept from it.
const SharedToken = "GITLAB_TOKEN"

// GitLabClient returns the client of the gitlab targets.
func (ts *Targets) GitLabClient() (*gitlab.Client, error) {
	token := "TFRUN_REDEPLOY_TOKEN"
	if ts.Env[token] == "" && ts.Env[SharedToken] != "" {
		token = SharedToken
	}
	return gitlab.NewClient(ts.Env["CI_API_V4_URL"], token, ts.Env)
}

func (ts *Targets) gitLabTarget(ctx context.Context, t *config.GitLabTarget) deploy.Target {
	client, err := ts.GitLabClient()
	if err != nil {
		return deploy.Unusable{Name: t.Project, Err: err}
	}
	ownPath := ts.Repo.RemotePath(ctx)
	isOwn := func(p gitlab.Project) bool {
		return strconv.Itoa(p.ID) == ts.Facts.Project || strings.EqualFold(p.Path, ownPath)
	}
	return &replay.Target{API: client, Path: t.Project, Environments: t.Environments, IsOwn: isOwn, OwnJob: ts.Facts.Job}
}

// FindInGitLab returns the live services of w's gitlab targets, and a failure for each place where it could not look.
func (ts *Targets) FindInGitLab(ctx context.Context, w config.Workspace) ([]deploy.Found, []deploy.Result) {
	var targets []deploy.Target
	for _, t := range w.Redeploy {
		if t.GitLab != nil {
			targets = append(targets, ts.gitLabTarget(ctx, t.GitLab))
		}
	}
	return deploy.Find(ctx, targets)
}

// Announce says what an apply to w would redeploy, besides the services that are done. It looks
// only at gitlab targets, since the others' clusters may not exist until the apply.
func (ts *Targets) Announce(ctx context.Context, w config.Workspace, done []deploy.Result) report.Redeploy {
	shown := report.Redeploy{Workspace: w.Name, Status: report.RedeployPlanned}
	for _, t := range w.Redeploy {
		target := report.Target{Kind: t.Kind, Project: t.Name, Environments: t.Subjects()}
		if t.GitLab != nil {
			target.Project = t.GitLab.Project
		}
		shown.Targets = append(shown.Targets, target)
	}
	client, err := ts.GitLabClient()
	if err != nil {
		return shown
	}
	services, unlisted := ts.FindInGitLab(ctx, w)
	for _, failure := range unlisted {
		// The apply may have a token of its own, which a merge request's job must not get.
		if client.TokenName() == SharedToken {
			shown.NotLookedAt = append(shown.NotLookedAt, failure.Project)
			continue
		}
		failure.OwnWords = true
		shown.Results = append(shown.Results, failure)
	}
	for _, s := range services {
		if !slices.ContainsFunc(done, func(result deploy.Result) bool { return result.Service == s.Service }) {
			shown.Results = append(shown.Results, deploy.Result{Service: s.Service, Outcome: deploy.WouldRedeploy})
		}
	}
	deploy.Sort(shown.Results)
	return shown
}
