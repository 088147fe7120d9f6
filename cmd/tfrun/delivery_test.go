//go:build delivery

package main

import (
	"encoding/base64"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitlab.com/tfrun/tfrun/internal/testenv/servers"
)

// TestDeliveryStories runs the stories that redeploy to real servers.
func TestDeliveryStories(t *testing.T) {
	cluster := servers.StartKubernetes(t, "1.34")
	cluster.RunRollouts(t)
	argo, gitea, moto := servers.StartArgoCD(t, cluster), servers.StartGitea(t), servers.StartMoto(t)

	repository := gitea.Create(t, "gitops")
	repository.Push(t, map[string]string{"site/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n  # From Terraform.\n  host: none\n"})
	cluster.Apply(t, argo.Application("site", repository.URL, "site", false))
	moto.ECS(t, "CreateCluster", `{"clusterName": "staging"}`, nil)
	moto.ECS(t, "RegisterTaskDefinition", `{"family": "web", "containerDefinitions": [{"name": "web", "image": "web:1.0.0", "memory": 64}]}`, nil)
	moto.ECS(t, "CreateService", `{"cluster": "staging", "serviceName": "old", "taskDefinition": "web:1", "desiredCount": 2}`, nil)

	params := storyParams(t, "testdata/script/delivery", "terraform")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Vars = append(env.Vars, moto.Env...)
		for name, value := range map[string]string{
			"CLUSTER_FILE": cluster.Kubeconfig, "CLUSTER_TOKEN": cluster.Token, "GITOPS_TOKEN": gitea.Token,
			"TF_VAR_endpoint": cluster.Endpoint, "TF_VAR_ca": base64.StdEncoding.EncodeToString([]byte(cluster.CA)), "TF_VAR_repository": repository.URL,
		} {
			env.Setenv(name, value)
		}
		return setup(env)
	}
	params.Cmds["object"] = func(ts *testscript.TestScript, _ bool, args []string) {
		object, err := cluster.Object(t.Context(), args[0], args[1], args[2], args[3])
		ts.Check(err)
		_, err = ts.Stdout().Write(object)
		ts.Check(err)
	}
	testscript.Run(t, params)
}
