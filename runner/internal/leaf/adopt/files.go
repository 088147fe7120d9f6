package adopt

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// quote writes s as JSON, which YAML reads as that very text.
func quote(s string) string {
	data, _ := json.Marshal(s) // a string always encodes
	return string(data)
}

func list(items []string, show func(string) string) string {
	shown := make([]string, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return "[" + strings.Join(shown, ", ") + "]"
}

var wildcard = regexp.MustCompile(`[*?\[\]{}\\]`)

// pattern returns the stack pattern that matches just path.
func pattern(path string) string { return quote(wildcard.ReplaceAllString(path, `\$0`)) }

// Config returns the text of tfrun.yaml. bucket and engine may be empty.
func (l Layout) Config(bucket, engine string) string {
	var out strings.Builder
	if bucket != "" {
		fmt.Fprintf(&out, "bucket: %s\n", quote(bucket))
	}
	if engine != "" {
		fmt.Fprintf(&out, "engine: %s\n", engine)
	}
	out.WriteString("workspaces:\n")
	for _, w := range l.Workspaces {
		fmt.Fprintf(&out, "  %s:\n    branch: %s\n    stacks: %s\n", w.Name, quote(w.Branch), list(w.Stacks, pattern))
		if w.State != w.Name {
			fmt.Fprintf(&out, "    state_workspace: %s\n", w.State)
		}
		if len(w.After) > 0 {
			fmt.Fprintf(&out, "    after: %s\n", list(w.After, quote))
		}
	}
	fmt.Fprintf(&out, "review:\n  stacks: %s\n", list(l.Review, pattern))
	if len(l.Review) > 0 {
		out.WriteString("  ttl: 72h\n  max: 2\n")
	}
	return out.String()
}

// TemplateFile is where a repository keeps its own copy of the CI component.
const TemplateFile = ".gitlab/tfrun.yml"

// Pipeline returns the lines that .gitlab-ci.yml needs. With no component
// address, they include the copy at [TemplateFile].
func Pipeline(branches []string, component, image string) string {
	names := make([]string, len(branches))
	for i, branch := range branches {
		names[i] = strings.ReplaceAll(regexp.QuoteMeta(branch), "/", `\/`)
	}
	longLived := "/^(" + strings.Join(names, "|") + ")$/"
	source := "local: " + TemplateFile
	if component != "" {
		source = "component: " + quote(component)
	}
	return fmt.Sprintf(`include:
  - %s
    inputs:
      image: %s
      long-lived-branches: %s

# GitLab makes merge request pipelines only if this file itself asks for them.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: %s
`, source, quote(image), quote(longLived), quote("$CI_COMMIT_BRANCH =~ "+longLived))
}
