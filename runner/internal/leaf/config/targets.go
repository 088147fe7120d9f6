package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/setting"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/yamlnode"
)

// A Target is something to redeploy after an apply. One of its kinds is set.
type Target struct {
	GitLab     *GitLabTarget
	Kubernetes *KubernetesTarget
	ArgoCD     *ArgoCDTarget
	GitOps     *GitOpsTarget
	ECS        *ECSTarget

	// The rest is set for all but GitLab. Name is unique in its workspace.
	Kind, Name string
	Cluster    Cluster
	// Reads are the stacks whose outputs its settings use.
	Reads []NamedStack `json:"-"`
}

// A GitLabTarget names environments of a GitLab project or group.
type GitLabTarget struct {
	Project      string
	Environments []string
}

// A Setting is a template for package setting. It is not set if Text is empty.
type Setting struct {
	Key, Text string
	Line      int `json:"-"`
	// Literal marks a number or a boolean, whose Text is JSON.
	Literal bool
}

// A Cluster is reached by a kubeconfig, or else at an endpoint.
type Cluster struct {
	Kubeconfig, Context Setting
	Endpoint, CA, Token Setting
}

// A KubernetesTarget applies manifests, or restarts workloads.
type KubernetesTarget struct {
	Namespace, Manifests, Restart Setting
	Namespaces, Variables         []Setting
	AllowMutableTags              bool
}

// An ArgoCDTarget syncs Applications.
type ArgoCDTarget struct {
	Namespace, Selector Setting
	Applications        []Setting
}

// A GitOpsTarget writes values into a file of a repository.
type GitOpsTarget struct {
	Repository, Branch, File, Username Setting
	Application, Namespace             Setting
	Values                             []Setting
	TokenVariable                      string
}

// An ECSTarget deploys the services that files declare.
type ECSTarget struct {
	Services, Cluster, Region Setting
	Variables                 []Setting
	DeleteUndeclared          bool
}

var (
	gitLabPath   = regexp.MustCompile(`^[\w.+-]+(/[\w.+-]+)*$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func targets(into *[]Target) yamlnode.Reader {
	return yamlnode.Each(func(v yamlnode.Value) error {
		t, kinds := Target{}, 0
		kind := func(read yamlnode.Reader) yamlnode.Reader {
			return func(v yamlnode.Value) error {
				kinds++
				return read(v)
			}
		}
		err := yamlnode.Fields(map[string]yamlnode.Reader{
			"gitlab": kind(t.readGitLab), "kubernetes": kind(t.readKubernetes), "argocd": kind(t.readArgoCD),
			"gitops": kind(t.readGitOps), "ecs": kind(t.readECS),
		})(v)
		if err != nil {
			return err
		} else if kinds != 1 {
			return v.Errorf("a redeploy target needs exactly one kind").Hintf("start each with a dash, as in `- argocd: {applications: [shop]}`")
		}
		taken := func(name string) bool {
			return name != "" && slices.ContainsFunc(*into, func(other Target) bool { return other.Name == name })
		}
		if taken(t.Name) {
			return v.Errorf("two redeploy targets are called %s", t.Name).Hintf("give each its own name")
		}
		if t.Name == "" {
			t.Name = t.Kind
			for n := 2; taken(t.Name); n++ {
				t.Name = fmt.Sprint(t.Kind, "-", n)
			}
		}
		*into = append(*into, t)
		return nil
	})
}

func (t *Target) readGitLab(v yamlnode.Value) error {
	g := &GitLabTarget{}
	t.GitLab = g
	switch err := yamlnode.Fields(map[string]yamlnode.Reader{"project": text(&g.Project), "environments": texts(&g.Environments)})(v); {
	case err != nil:
		return err
	case g.Project == "" || len(g.Environments) == 0:
		return v.Errorf("a redeploy target needs a project and its environments").
			Hintf("write it as in `- gitlab: {project: acme/comments, environments: [staging]}`")
	case !gitLabPath.MatchString(g.Project):
		return v.Errorf("%q is not the path of a GitLab project or group", g.Project).
			Hintf("write it as in acme/comments, without the host; a group such as acme covers all its projects")
	}
	return nil
}

// read reads the keys of one kind, and its name. It needs what enough says, which example shows.
func (t *Target) read(v yamlnode.Value, keys map[string]yamlnode.Reader, enough func() bool, needs, example string) error {
	t.Kind, keys["name"] = v.Key, matching(&t.Name, workspaceName, "a target's name", "use letters, digits, - and _")
	if err := yamlnode.Fields(keys)(v); err != nil || enough() {
		return err
	}
	return v.Errorf("%s needs %s", v.Key, needs).Hintf("write it as in `- %s: {%s}`", v.Key, example)
}

func (t *Target) readKubernetes(v yamlnode.Value) error {
	k := &KubernetesTarget{}
	t.Kubernetes = k
	return t.read(v, map[string]yamlnode.Reader{
		"cluster": t.readCluster, "namespace": t.setting(&k.Namespace), "manifests": t.setting(&k.Manifests), "variables": t.variables(&k.Variables),
		"restart": t.setting(&k.Restart), "namespaces": t.list(&k.Namespaces), "allow_mutable_tags": boolean(&k.AllowMutableTags),
	}, func() bool {
		if k.Restart.Text != "" {
			return k.Manifests.Text == "" && k.Variables == nil
		}
		return k.Manifests.Text != "" && k.Namespace.Text != "" && k.Namespaces == nil
	}, "either manifests and a namespace, or restart and any namespaces", "manifests: k8s, namespace: shop")
}

func (t *Target) readArgoCD(v yamlnode.Value) error {
	a := &ArgoCDTarget{}
	t.ArgoCD = a
	return t.read(v, map[string]yamlnode.Reader{
		"cluster": t.readCluster, "namespace": t.setting(&a.Namespace), "applications": t.list(&a.Applications), "selector": t.setting(&a.Selector),
	}, func() bool { return a.Applications != nil || a.Selector.Text != "" }, "applications or a selector", "applications: [shop]")
}

func (t *Target) readGitOps(v yamlnode.Value) error {
	g := &GitOpsTarget{}
	t.GitOps = g
	return t.read(v, map[string]yamlnode.Reader{
		"repository": t.setting(&g.Repository), "branch": t.setting(&g.Branch), "file": t.setting(&g.File), "values": t.named(&g.Values, nil),
		"username":       t.setting(&g.Username),
		"token_variable": matching(&g.TokenVariable, variableName, "the name of a variable", "give its bare name, such as GITOPS_TOKEN, and never the token"),
		"cluster":        t.readCluster, "application": t.setting(&g.Application), "namespace": t.setting(&g.Namespace),
	}, func() bool { return g.Repository.Text != "" && g.File.Text != "" && g.Values != nil },
		"a repository, a file and values", "repository: URL, file: values.yaml, values: {environment: staging}")
}

func (t *Target) readECS(v yamlnode.Value) error {
	e := &ECSTarget{}
	t.ECS = e
	return t.read(v, map[string]yamlnode.Reader{
		"services": t.setting(&e.Services), "cluster": t.setting(&e.Cluster), "region": t.setting(&e.Region),
		"variables": t.variables(&e.Variables), "delete_undeclared": boolean(&e.DeleteUndeclared),
	}, func() bool { return e.Services.Text != "" }, "the file or folder of its services", "services: ecs/staging.yaml")
}

func (t *Target) readCluster(v yamlnode.Value) error {
	c := &t.Cluster
	err := yamlnode.Fields(map[string]yamlnode.Reader{
		"kubeconfig": t.setting(&c.Kubeconfig), "context": t.setting(&c.Context),
		"endpoint": t.setting(&c.Endpoint), "ca": t.setting(&c.CA), "token": t.setting(&c.Token),
	})(v)
	byFile, direct := cmp.Or(c.Kubeconfig.Text, c.Context.Text) != "", cmp.Or(c.Endpoint.Text, c.CA.Text, c.Token.Text) != ""
	if err == nil && direct && (byFile || c.Endpoint.Text == "") {
		return v.Errorf("a cluster has either a kubeconfig and context, or an endpoint with its ca and token").Hintf("keep the keys of one of the two")
	}
	return err
}

func (t *Target) setting(into *Setting) yamlnode.Reader {
	return yamlnode.Text(func(v yamlnode.Value, s string) error {
		stacks, err := setting.Stacks(s)
		if err != nil {
			return v.Errorf("in %s: %s", v.Key, err).Hintf("%s", setting.Form)
		}
		for _, stack := range stacks {
			t.Reads = append(t.Reads, NamedStack{Stack: stack, Line: v.Line})
		}
		*into = Setting{v.Key, s, v.Line, v.IsNumberOrBoolean() && json.Valid([]byte(s))}
		return nil
	})
}

func (t *Target) add(into *[]Setting) yamlnode.Reader {
	return func(v yamlnode.Value) error {
		*into = append(*into, Setting{})
		return t.setting(&(*into)[len(*into)-1])(v)
	}
}

func (t *Target) list(into *[]Setting) yamlnode.Reader { return yamlnode.Each(t.add(into)) }

func (t *Target) variables(into *[]Setting) yamlnode.Reader { return t.named(into, variableName) }

// named reads a mapping whose keys are the user's own, in any form unless one is given.
func (t *Target) named(into *[]Setting, form *regexp.Regexp) yamlnode.Reader {
	return func(v yamlnode.Value) error {
		entries, err := v.Entries()
		for _, entry := range entries {
			if form != nil && !form.MatchString(entry.Key) {
				return entry.Errorf("%q is not the name of a variable", entry.Key).Hintf("use letters, digits and _")
			}
			if err := t.add(into)(entry); err != nil {
				return err
			}
		}
		return err
	}
}

// Same tells whether c and other are written alike.
func (c Cluster) Same(other Cluster) bool {
	return c.Kubeconfig.Text == other.Kubeconfig.Text && c.Context.Text == other.Context.Text && c.Endpoint.Text == other.Endpoint.Text
}

func (c *Config) targets() []Target {
	all := slices.Clone(c.Review.Redeploy)
	for _, w := range c.Workspaces {
		all = append(all, w.Redeploy...)
	}
	return all
}

// Redeploys tells whether any workspace has a target.
func (c *Config) Redeploys() bool { return len(c.targets()) > 0 }

// TokenVariables returns the names of the variables that hold the targets' tokens.
func (c *Config) TokenVariables() (names []string) {
	for _, t := range c.targets() {
		if t.GitOps != nil && t.GitOps.TokenVariable != "" {
			names = append(names, t.GitOps.TokenVariable)
		}
	}
	return names
}

// Subjects says in a few words, as they are written, what t redeploys.
func (t Target) Subjects() (subjects []string) {
	var settings []Setting
	switch {
	case t.GitLab != nil:
		return t.GitLab.Environments
	case t.Kubernetes != nil:
		settings = []Setting{t.Kubernetes.Manifests, t.Kubernetes.Restart}
	case t.ArgoCD != nil:
		settings = append(slices.Clone(t.ArgoCD.Applications), t.ArgoCD.Selector)
	case t.GitOps != nil:
		settings = []Setting{t.GitOps.File, t.GitOps.Application}
	case t.ECS != nil:
		settings = []Setting{t.ECS.Services}
	}
	for _, s := range settings {
		if s.Text != "" {
			subjects = append(subjects, s.Text)
		}
	}
	return subjects
}
