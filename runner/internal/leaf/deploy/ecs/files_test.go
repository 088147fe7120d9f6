package ecs

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

func declaring(name string) string {
	return "services:\n  " + name + ":\n    task_definition: web:1\n    desired_count: 1\n"
}

func wantLoaded(t *testing.T, s Settings, want ...string) {
	t.Helper()
	clusters, err := load(s)
	var got []string
	for _, c := range clusters {
		for _, name := range slices.Sorted(maps.Keys(c.services)) {
			got = append(got, c.id+"/"+name+" "+c.services[name].taskDefinition)
		}
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestAClusterIsChosenByItsExactName(t *testing.T) {
	dir := folder(t, "api.yml", declaring("a"), "old-api.yml", declaring("b"), "team/more.YAML", "cluster: api\n"+declaring("c"), "README.md", "[", ".#api.yml", "[")
	wantLoaded(t, Settings{Services: dir}, "api/a web:1", "api/c web:1", "old-api/b web:1")
	wantLoaded(t, Settings{Services: dir, Cluster: "api"}, "api/a web:1", "api/c web:1")
	wantLoaded(t, Settings{Services: dir, Cluster: arnPrefix + "cluster/old-api"}, arnPrefix+"cluster/old-api/b web:1")
	wantLoaded(t, Settings{Services: filepath.Join(dir, "api.yml"), Cluster: "prod"}, "prod/a web:1")

	for reason, s := range map[string]Settings{
		"nothing is declared for the cluster pi": {Services: dir, Cluster: "pi"},
		"this is for api":                        {Services: filepath.Join(dir, "team/more.YAML"), Cluster: "prod"},
		"no cluster is named":                    {Services: filepath.Join(dir, "api.yml")},
		"different clusters of one name": {Cluster: arnPrefix + "cluster/api",
			Services: folder(t, "a.yml", "cluster: arn:aws:ecs:eu-west-1:1:cluster/api\n"+declaring("a"))},
	} {
		if _, err := load(s); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}

func TestLinksAreFollowedAndABrokenOneIsAnError(t *testing.T) {
	dir, elsewhere := t.TempDir(), folder(t, "prod.yaml", declaring("a"))
	if err := os.Symlink(elsewhere, filepath.Join(dir, "shared")); err != nil {
		t.Fatal(err)
	}
	wantLoaded(t, Settings{Services: dir}, "prod/a web:1")
	if err := os.Symlink("gone", filepath.Join(dir, "more.yaml")); err != nil {
		t.Fatal(err)
	}
	if err := Check(Settings{Services: dir}); err == nil || !strings.Contains(err.Error(), "more.yaml") {
		t.Errorf("got %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	plain := declaring("010") + declaring("a")[len("services:\n"):]
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"BOM and CRLF":              "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":                    utf16,
		"empty documents":           "---\n# note\n---\n" + plain + "---\n",
		"an empty document between": declaring("010") + "---\n---\n" + declaring("a"),
		"two documents":             declaring("010") + "---\n" + declaring("a"),
		"merge keys":                "services:\n  010: &base {task_definition: 'web:1', desired_count: 1}\n  a:\n    <<: *base\n    desired_count: 2",
	} {
		t.Run(name, func(t *testing.T) {
			wantLoaded(t, Settings{Services: folder(t, "prod.yaml", content)}, "prod/010 web:1", "prod/a web:1")
		})
	}
}

func TestMistakesNameFileAndLine(t *testing.T) {
	start := declaring("web")
	for content, want := range map[string]string{
		"service:\n  web: {}":                                 `1: unknown key "service"`,
		"- web":                                               "1: the file must hold keys",
		start + "    desired: 2":                              `5: unknown key "desired" in web`,
		start + "    desired_count: 2":                        "5: invalid YAML",
		start + "---\n" + start:                               "7: prod/web is already declared at",
		start + "  null: {}":                                  "5: a key of services is null",
		start + "  a/b: {}":                                   `5: "a/b" cannot name a service`,
		start + "  api:":                                      "5: api must hold keys",
		start + "  api: {desired_count: 1}":                   "5: api has no task_definition",
		start + "  api: {task_definition: a}":                 "5: api does not say how many",
		start + "  api: {desired_count: -1}":                  "5: desired_count must be a whole number",
		start + "    keep_desired_count: maybe":               "5: keep_desired_count must be true or false",
		start + "    launch_type: fargate":                    `5: launch_type cannot be "fargate"`,
		start + "    launch_type: FARGATE":                    "2: web is on Fargate but has no network",
		start + "    role: elb":                               "2: web has a role but no load_balancers",
		start + "    role: ${HOME}":                           "5: ${HOME} is not one of the target's variables",
		start + "    role: ${HOME":                            "5: role has a ${ without",
		start + "    load_balancers:":                         "5: load_balancers must be a list",
		start + "    load_balancers:\n      - name: a":        "6: a load balancer needs",
		start + "    network_configuration: {subnets: []}":    "5: network_configuration has no subnets",
		start + "    network_configuration:\n      subnet: a": `6: unknown key "subnet"`,
		"services: &s\n  <<: *s":                              "2: an alias refers to itself",
	} {
		err := Check(Settings{Services: folder(t, "prod.yaml", content)})
		if err == nil || !strings.Contains(err.Error(), "prod.yaml:"+want) || fault.Hint(err) == "" {
			t.Errorf("%q gave %v, want %q and a hint", content, err, want)
		}
	}
}

func TestVariablesStayText(t *testing.T) {
	s := Settings{
		Services:  folder(t, "a.yaml", "cluster: ${C}\nservices:\n  web:\n    task_definition: web:${R} # ${NOT}\n    desired_count: 1"),
		Variables: map[string]string{"C": "prod", "R": "1\n    role: ${C}"},
	}
	wantLoaded(t, s, "prod/web web:1\n    role: ${C}")
	s.Variables["C"] = ""
	if _, err := load(s); err == nil || !strings.Contains(err.Error(), "cluster is empty") {
		t.Errorf("got %v", err)
	}
}

func TestCheckTakesPlaceholders(t *testing.T) {
	dir := folder(t, "a.yaml", "cluster: ${A}\n"+declaring("web")+"    launch_type: ${B}", "b.yaml", "cluster: ${B}\n"+declaring("web"))
	variables := map[string]string{"A": "placeholder", "B": "placeholder"}
	for _, s := range []Settings{{Services: dir}, {Services: dir, Cluster: "placeholder"}, {Services: filepath.Join(dir, "a.yaml"), Cluster: "placeholder"}} {
		s.Variables = variables
		if err := Check(s); err != nil {
			t.Error(err)
		}
	}
	if err := Check(Settings{Services: folder(t, "prod.yaml", declaring("web")+"    typo: 1"), Cluster: "placeholder"}); err == nil {
		t.Error("a placeholder cluster hid a mistake")
	}
}

func TestTheDocumentedExampleReads(t *testing.T) {
	page, err := os.ReadFile("../../../../../docs/reference/redeploy-ecs.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```yaml\n# deploy/ecs.yaml")
	example, _, _ = strings.Cut(example, "```")
	wantLoaded(t, Settings{
		Services: filepath.Join(folder(t, "ecs.yaml", example), "ecs.yaml"), Cluster: "shop",
		Variables: map[string]string{"TARGET_GROUP": "a", "SUBNET": "b", "SECURITY_GROUP": "c"},
	}, "shop/web web:42", "shop/worker worker")
}
