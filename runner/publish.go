package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/gitlab"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/workdir"
)

const noteTimeout = 5 * time.Minute

// publish writes the artifacts, and then in CI the note. A note that cannot
// be posted must not fail the job, or the button would be lost with it.
func (r *Runner) publish(ctx context.Context, work *workdir.Dir, rep *report.Report, printJSON bool) error {
	if r.job != nil {
		rep.JobURL = r.job.URL
	}
	document, err := rep.JSON()
	if err != nil {
		return err
	}
	if printJSON {
		r.console.Document(document)
	}
	widget, err := rep.Widget()
	err = errors.Join(err,
		work.WriteArtifact(report.JSONFile, document),
		work.WriteArtifact(report.MarkdownFile, []byte(rep.Markdown())),
		work.WriteArtifact(report.WidgetFile, widget))
	if err != nil {
		err = fmt.Errorf("writing %s: %w", workdir.Out, err)
	}
	if r.job == nil {
		return err
	}

	// An interrupted run is worth reporting too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), noteTimeout)
	defer cancel()
	if noteErr := r.postNote(ctx, rep); noteErr != nil {
		r.console.Warn(fmt.Sprintf("the merge request note was not posted: %s; the report is in %s/%s",
			r.tokens.Text(noteErr.Error()), workdir.Out, report.MarkdownFile), fault.Hint(noteErr))
	}
	return err
}

func (r *Runner) postNote(ctx context.Context, rep *report.Report) error {
	mr := r.job.MergeRequest
	if mr == nil && rep.Branch != r.job.Branch || mr != nil && rep.Branch != mr.Source {
		return nil // a preview of another branch is not this merge request's plan
	}
	if mr != nil && mr.Train {
		r.console.Progressf("Left the note on !%d as its reviewers saw it. This merge train's report is in %s/%s.", mr.IID, workdir.Out, report.MarkdownFile)
		return nil
	}
	client, err := r.gitlab()
	if err != nil {
		return err
	}
	stamp := gitlab.Stamp{Pipeline: r.job.Pipeline, Commit: rep.BranchCommit()}
	project, iid := r.job.Project, 0
	switch {
	case mr != nil:
		project, iid = mr.Project, mr.IID
	case r.isFeatureBranch(rep.Branch):
		stamp.Minor = true
		iid, err = client.OpenRequest(ctx, project, rep.Branch)
	default:
		iid, err = client.MergedRequest(ctx, project, rep.Branch, rep.Commit)
	}
	if err != nil {
		return err
	}
	if iid == 0 {
		r.console.Progressf("No merge request brought this commit, so there is no note. The report is in %s/%s.", workdir.Out, report.MarkdownFile)
		return nil
	}
	switch err := client.UpsertNote(ctx, project, iid, stamp, rep.Note); {
	case errors.Is(err, gitlab.ErrSuperseded):
		r.console.Progressf("Left the note on !%d as it is: %s.", iid, err)
	case err != nil:
		return err
	default:
		r.console.Progressf("Posted the report on !%d.", iid)
	}
	return nil
}

// isFeatureBranch says no when the configuration is broken: the note that
// reports it then goes only to a merged request, never to an open promotion.
func (r *Runner) isFeatureBranch(branch string) bool {
	cfg, err := r.config(r.repo.Root)
	return err == nil && !cfg.LongLived(branch)
}
