package ecs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

func FuzzFiles(f *testing.F) {
	f.Add(declaring("web"))
	f.Add("cluster: ${C}\nservices:\n  a: &a {task_definition: 'web:${R}', desired_count: 1}\n  b: {<<: *a, launch_type: FARGATE}\n---\nservices: {}\n")
	f.Add("cluster: arn:aws:ecs:eu-west-1:1:cluster/prod\n" + declaring("web") + "    load_balancers:\n    - {container_name: web, container_port: 80}\n")
	file := filepath.Join(f.TempDir(), "prod.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		clusters, err := load(Settings{Services: file, Cluster: "prod", Variables: map[string]string{"C": "prod", "R": "7"}})
		if err != nil && (!strings.HasPrefix(err.Error(), file) || fault.Hint(err) == "") {
			t.Errorf("%q does not name the file, or has no hint", err)
		}
		if err == nil && (len(clusters) != 1 || clusters[0].name() != "prod") {
			t.Errorf("got %d clusters, want only prod", len(clusters))
		}
	})
}
