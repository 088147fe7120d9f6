package runner

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/identity"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/report"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/stack"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/store"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/terraform"
)

var credentialVariables = []string{
	"GITLAB_TOKEN", "TFRUN_REDEPLOY_TOKEN", "CI_JOB_TOKEN", identity.TokenVariable,
	"GOOGLE_OAUTH_ACCESS_TOKEN", "GOOGLE_CREDENTIALS", "GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_ENCRYPTION_KEY",
	"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
}

// credentials returns the secrets in env that are not Terraform variables.
func credentials(env map[string]string) []string {
	var secrets []string
	for name, value := range env {
		if slices.Contains(credentialVariables, name) || strings.HasPrefix(name, "TF_TOKEN_") {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// maskedError is an error whose text is safe to print.
type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }

// masked is applied to every error that leaves the package.
func (r *Runner) masked(err error) error {
	if err == nil {
		return nil
	}
	lines := strings.Split(r.tokens.Text(err.Error()), "\n")
	for i, line := range lines {
		lines[i] = report.Printable(line)
	}
	return &maskedError{strings.Join(lines, "\n"), err}
}

// problem describes an error of tfrun's own for a report.
func (r *Runner) problem(err error) *report.Problem {
	return &report.Problem{Summary: r.tokens.Text(err.Error()), Hint: fault.Hint(err)}
}

// conclude handles the end of the engine's work on u. It logs the engine's
// warnings and errors, and returns them for the report, along with err as the
// one line that the command will end on.
func (r *Runner) conclude(doing string, u *unit, said []terraform.Diagnostic, err error) ([]report.Problem, error) {
	diagnostics := slices.DeleteFunc(slices.Clone(said), func(d terraform.Diagnostic) bool { return !d.Warning })
	var engine *terraform.Error
	var syntax *stack.SourceError
	if errors.As(err, &engine) {
		diagnostics = append(diagnostics, engine.Diagnostics...)
	}

	var problems []report.Problem
	for _, d := range diagnostics {
		p := report.Problem{
			Warning: d.Warning, Summary: r.secrets.Message(d.Summary), Detail: r.secrets.Message(d.Detail),
			Address: r.secrets.Address(d.Address), Line: d.Line,
		}
		if d.File != "" && d.Line > 0 {
			p.File = path.Join(u.path, d.File)
		}
		r.console.Problem(p)
		problems = append(problems, p)
	}

	switch {
	case err == nil:
		return problems, nil
	case errors.As(err, &syntax):
		problems = append(problems, report.Problem{Summary: syntax.Summary, Detail: syntax.Detail, File: syntax.File, Line: syntax.Line})
	case engine == nil:
		problems = append(problems, *r.problem(err))
	default:
		err = &maskedError{r.secrets.Message(err.Error()), err}
		if errors.Is(err, terraform.ErrDenied) && fault.Hint(err) == "" {
			err = fault.Errorf("access to %s is denied: %w", u.backend, err).Hintf(store.AccessHint)
		}
		if errors.Is(err, terraform.ErrRemoteStateDenied) {
			err = fault.Errorf("%w: %w", terraform.ErrRemoteStateDenied, err).Hintf("%s", u.account.RemoteStateHint())
		}
		first := &problems[len(problems)-len(engine.Diagnostics)]
		if first.Hint = fault.Hint(err); first.File != "" {
			err = fmt.Errorf("%s: %w", first.Place(), err)
		}
	}
	return problems, fmt.Errorf("%s %s: %w", doing, u, err)
}

// reportable returns problems as a report may hold them. The engine's text can
// quote any value, so a report of addresses only says just where to look.
func reportable(problems []report.Problem, addressesOnly bool) []report.Problem {
	if !addressesOnly {
		return problems
	}
	var bare []report.Problem
	for _, p := range problems {
		if !p.Warning {
			bare = append(bare, report.Problem{Summary: "The job's log has the message.", Hint: p.Hint, Address: p.Address, File: p.File, Line: p.Line})
		}
	}
	return bare
}
