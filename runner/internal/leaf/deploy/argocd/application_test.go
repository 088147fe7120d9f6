package argocd

import (
	"encoding/json"
	"slices"
	"testing"
)

func parse(t *testing.T, text string) *application {
	t.Helper()
	app := new(application)
	if err := json.Unmarshal([]byte(text), app); err != nil {
		t.Fatal(err)
	}
	return app
}

func TestChoose(t *testing.T) {
	const (
		chart  = `{"repoURL":"https://charts.test","chart":"web","targetRevision":"2.*"}`
		chart1 = `{"repoURL":"https://charts.test","chart":"web","targetRevision":"1.*"}`
		git    = `{"repoURL":"https://git.test/a/b.git","ref":"values"}`
		status = `"sync":{"revisions":["2.1.0","new"]},`
		spec   = `"sources":[` + chart + `,` + git + `]`
		both   = `"history":[{` + spec + `,"revisions":["2.0.0","old"]}]`
	)
	for name, c := range map[string]struct {
		spec, status string
		retarget     bool
		want         []string
	}{
		"pinned":             {spec, both, false, []string{"2.0.0", "old"}},
		"automated":          {spec + `,"syncPolicy":{"automated":{}}`, both, false, []string{"2.1.0", "new"}},
		"automation off":     {spec + `,"syncPolicy":{"automated":{"enabled":false}}`, both, false, []string{"2.0.0", "old"}},
		"reordered":          {spec, `"history":[{"sources":[` + git + `,` + chart + `],"revisions":["old","2.0.0"]}]`, false, []string{"2.0.0", "old"}},
		"source added":       {spec, `"history":[{"source":` + chart + `,"revision":"2.0.0"}]`, false, []string{"2.0.0", "new"}},
		"new target ignored": {spec, `"history":[{"sources":[` + chart1 + `,` + git + `],"revisions":["1.0.0","old"]}]`, false, []string{"1.0.0", "old"}},
		"new target pushed":  {spec, `"history":[{"sources":[` + chart1 + `,` + git + `],"revisions":["1.0.0","old"]}]`, true, []string{"2.1.0", "old"}},
		"after a failure":    {spec, both + `,"operationState":{"phase":"Failed","syncResult":{` + spec + `,"revisions":["2.1.0","new"]}}`, false, []string{"2.0.0", "old"}},
		"after a dry run": {
			spec, both + `,"operationState":{"phase":"Succeeded","operation":{"sync":{"dryRun":true}},"syncResult":{` + spec + `,"revisions":["2.1.0","new"]}}`,
			false, []string{"2.0.0", "old"},
		},
		"no history, and our pin failed": {
			spec, `"operationState":{"phase":"Failed","operation":{"initiatedBy":{"username":"tfrun"},
			"info":[{"name":"revision","value":"as last synced"}],"sync":{"revisions":["2.0.0","old"]}}}`, false, []string{"2.0.0", "old"},
		},
	} {
		if got, _ := parse(t, `{"spec":{`+c.spec+`},"status":{`+status+c.status+`}}`).choose(c.retarget); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAResourceOfALaterRevisionIsNotAwaited(t *testing.T) {
	app := parse(t, `{"status":{"health":{"status":"Missing"},"sync":{"revision":"new"},
	"resources":[
		{"kind":"Deployment","namespace":"shop","name":"web","status":"OutOfSync","health":{"status":"Progressing","message":"1 of 2"}},
		{"kind":"Service","namespace":"shop","name":"later","status":"OutOfSync","health":{"status":"Missing"}}],
	"operationState":{"phase":"Succeeded","syncResult":{"revision":"old","resources":[{"kind":"Deployment","namespace":"shop","name":"web","status":"Synced"}]}}}}`)
	if got, want := app.unhealthy(app.health()), "Progressing (Deployment shop/web: 1 of 2)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestANamesakeIsNotTheResource(t *testing.T) {
	app := parse(t, `{"metadata":{"name":"shop"},"spec":{"destination":{"name":"far"}}}`)
	for id, want := range map[string]bool{"shop:argoproj.io/Rollout:shop/web": true, "shop-staging:argoproj.io/Rollout:shop/web": false, "": false} {
		if got := app.owns(metadata{Annotations: map[string]string{"argocd.argoproj.io/tracking-id": id}}); got != want {
			t.Errorf("%q: got %v", id, got)
		}
	}
}

func TestFollowers(t *testing.T) {
	branch := Branch{Repository: "https://git.test/acme/gitops.git", Name: "main"}
	for source, want := range map[string]bool{
		`"repoURL":"git@git.test:Acme/gitops","targetRevision":"main"`:                        true,
		`"repoURL":"http://gitea.gitea:3000/acme/gitops/","targetRevision":"refs/heads/main"`: true,
		`"repoURL":"https://git.test/acme/gitops.git","targetRevision":"HEAD"`:                false,
		`"repoURL":"https://git.test/acme/gitops.git","targetRevision":"v1"`:                  false,
		`"repoURL":"https://git.test/acme/old-gitops.git","targetRevision":"main"`:            false,
	} {
		if got := len(branch.followers(parse(t, `{"spec":{"source":{`+source+`}}}`))) > 0; got != want {
			t.Errorf("%s: got %v", source, got)
		}
	}
	branch.Default = true
	if len(branch.followers(parse(t, `{"spec":{"source":{"repoURL":"https://git.test/acme/gitops"}}}`))) == 0 {
		t.Error("HEAD does not follow the default branch")
	}
}
