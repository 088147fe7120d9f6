package report

// A Level is how serious a [Finding] is.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Error   Level = "error"
)

// A Finding is one result of `tfrun check` or `tfrun doctor`.
type Finding struct {
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Findings prints each finding, with its fix beneath it.
func (c *Console) Findings(findings []Finding) {
	for _, f := range findings {
		c.line(c.out, map[Level]string{OK: green, Warning: yellow, Error: red}[f.Level], string(f.Level)+": "+f.Message)
		if f.Fix != "" {
			c.Resultf("  fix: %s", f.Fix)
		}
	}
}
