package kubernetes

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"
)

func parseTree(t *testing.T, text string) (object tree) {
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestWhatAControllerSetIsKept(t *testing.T) {
	const (
		rollouts = "rollouts-controller"
		routes   = "[{name: main, route: [{destination: {host: stable}, weight: %d}, {destination: {host: canary}, weight: %d}]}]"
		rule     = "{matches: [{path: /%s}], backendRefs: [{name: %[1]s, weight: %d}]}"
	)
	idle, shifted := fmt.Sprintf(routes, 100, 0), fmt.Sprintf(routes, 70, 30)
	// last is the manifest that was applied before, and "" means that there is no record.
	for name, c := range map[string]struct{ last, live, manager, manifest, want string }{
		"weights":                   {idle, shifted, rollouts, idle, shifted},
		"weights, without a record": {"", shifted, rollouts, idle, shifted},
		"weights that the user set": {idle, shifted, rollouts, fmt.Sprintf(routes, 90, 10), fmt.Sprintf(routes, 90, 10)},
		"weights that a person set": {idle, shifted, "kubectl-edit", idle, idle},
		"an added route":            {"[{name: a}]", "[{name: header}, {name: a}]", rollouts, "[{name: a}, {name: b}]", "[{name: header}, {name: a}, {name: b}]"},
		"a removed route":           {"[{name: a}, {name: b}]", "[{name: a, weight: 1}, {name: b}]", rollouts, "[{name: a}]", "[{name: a, weight: 1}]"},
		"an edit before a weight":   {"[{name: a, timeout: 1}]", "[{name: a, timeout: 9, weight: 5}]", rollouts, "[{name: a, timeout: 1}]", "[{name: a, timeout: 1, weight: 5}]"},
		"a subset without labels":   {"[{name: a}]", "[{name: a, labels: {rollouts-pod-template-hash: h}}]", rollouts, "[{name: a}]", "[{name: a, labels: {rollouts-pod-template-hash: h}}]"},
		"an annotation of the ALB":  {"idle", "shifted", rollouts, "idle", "shifted"},
		"a filled placeholder":      {"", "certificate", "cainjector", `""`, "certificate"},
		"an unknown deployer":       {"", "old", "deploybot", "new", "new"},
		"Helm":                      {"one", "two", "helm", "one", "one"},
		"a rule that has moved": {
			"[" + fmt.Sprintf(rule, "web", 100) + "]", "[" + fmt.Sprintf(rule, "web", 70) + "]", "gatewayAPI",
			"[" + fmt.Sprintf(rule, "api", 100) + "," + fmt.Sprintf(rule, "web", 100) + "]", "[" + fmt.Sprintf(rule, "api", 100) + "," + fmt.Sprintf(rule, "web", 70) + "]",
		},
	} {
		object := func(field string) tree { return parseTree(t, "{spec: {field: "+field+"}}") }
		live := object(c.live)
		set(live, []any{parseTree(t, `{manager: `+c.manager+`, fieldsV1: {"f:spec": {"f:field": {}}}}`)}, "metadata", "managedFields")
		if c.last != "" {
			set(live, encode(newRecord(object(c.last))), "metadata", "annotations", recordAnnotation)
		}
		body, err := (&application{run: &run{}}).bodyFor(&manifest{body: object(c.manifest)}, live)
		if err != nil || !equal(body["spec"], object(c.want)["spec"]) {
			t.Errorf("%s: got %s, %v, want %s", name, encode(body["spec"]), err, c.want)
		}
	}
}

func TestOnlyARespellingOfARolloutIsKept(t *testing.T) {
	want := parseTree(t, "{image: a, ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5}}}")
	for live, same := range map[string]bool{
		"{image: a, ports: [{containerPort: 80, protocol: TCP}], resources: {limits: {cpu: 500m}}}": true,
		"{image: b, ports: [{containerPort: 80}], resources: {limits: {cpu: 500m}}}":                false,
		"{image: a, ports: [{containerPort: 80}], resources: {limits: {cpu: 600m}}}":                false,
		"{image: a, ports: [{containerPort: 80}], resources: {limits: {cpu: 500m}}, args: [x]}":     false,
	} {
		if sameAfterRoundTrip("", want, parseTree(t, live)) != same {
			t.Errorf("%s: want %v", live, same)
		}
	}
}

func TestAHugeQuantityIsComparedAsText(t *testing.T) {
	if sameQuantity("5e817263500", "1") || sameQuantity("1", "5e-817263500") || !sameQuantity("5e817263500", "5e817263500") || !sameQuantity("1e3", "1k") {
		t.Error("a quantity is compared wrongly")
	}
}
