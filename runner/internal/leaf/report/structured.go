package report

import (
	"context"
	"log/slog"
	"strings"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

// record sends a line of progress to the structured log, and tells whether there is one.
func (c *Console) record(level slog.Level, message string, attrs ...slog.Attr) bool {
	if c.logger == nil {
		return false
	}
	var set []slog.Attr
	for _, attr := range append([]slog.Attr{slog.String("stack", c.stack), slog.String("workspace", c.workspace)}, attrs...) {
		if text := attr.Value.String(); text != "" && text != "0" {
			set = append(set, c.maskAttr(attr))
		}
	}
	if message = strings.TrimSpace(message); message != "" {
		c.logger.LogAttrs(context.Background(), level, c.masks.finalPass(message), set...)
	}
	return true
}

func (c *Console) maskAttr(attr slog.Attr) slog.Attr {
	if attr.Value.Kind() == slog.KindString {
		return slog.String(attr.Key, c.masks.finalPass(attr.Value.String()))
	}
	return attr
}

func (c *Console) recordProblem(p Problem) bool {
	level := slog.LevelError
	if p.Warning {
		level = slog.LevelWarn
	}
	return c.record(level, p.Summary, slog.String("detail", p.Detail), slog.String("hint", p.Hint),
		slog.String("address", p.Address), slog.String("file", p.File), slog.Int("line", p.Line))
}

// deploying reports how one service is getting on.
func (c *Console) deploying(target, service, text string) {
	if !c.record(slog.LevelInfo, text, slog.String("target", target), slog.String("service", service)) {
		c.progressf("  %s %s: %s", target, service, text)
	}
}

// deployed reports how one service ended.
func (c *Console) deployed(r deploy.Result) {
	level := slog.LevelInfo
	if r.Outcome == deploy.Failed {
		level = slog.LevelError
	}
	if !c.record(level, string(r.Outcome), slog.String("target", r.Project), slog.String("service", r.Environment),
		slog.String("detail", r.Reason), slog.String("hint", r.Hint)) {
		c.deploying(r.Project, r.Environment, string(r.Outcome))
	}
}
