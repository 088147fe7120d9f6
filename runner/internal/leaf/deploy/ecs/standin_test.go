package ecs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy"
)

const arnPrefix = "arn:aws:ecs:us-east-1:123456789012:"

// applied is when the apply ended, in seconds on the stand-in's clock, which ticks at each call.
const applied = 1_000_000

// A standIn is one ECS cluster, prod, scripted from the API reference. It has no
// instances, and knows no action that stops a task.
type standIn struct {
	t   *testing.T
	url string

	mu       sync.Mutex
	now      int64
	services map[string]*fakeService
	stopped  []fakeTask
	// step moves a service on before each look. By default all goes well.
	step func(*fakeService)
	// refuse, if it gives a code, makes that the answer to a call.
	refuse func(action string) (code string)
	// failures are reasons, by name, for not describing a service.
	failures map[string]string
	// deregistered is a revision that is INACTIVE.
	deregistered string
	// minimums are the autoscalers' least counts, by service.
	minimums map[string]int
	// paused is the service deployment that waits at a hook.
	paused string
	// writes are the calls that change something, with their fields other than the names.
	writes        []string
	batches       []int
	authorization string
}

type fakeService struct {
	Name        string            `json:"serviceName"`
	Status      string            `json:"status"`
	Definition  string            `json:"taskDefinition"`
	Desired     int               `json:"desiredCount"`
	Running     int               `json:"runningCount"`
	LaunchType  string            `json:"launchType,omitempty"`
	Role        string            `json:"roleArn,omitempty"`
	Strategy    string            `json:"schedulingStrategy,omitempty"`
	Controller  json.RawMessage   `json:"deploymentController,omitempty"`
	Balancers   json.RawMessage   `json:"loadBalancers,omitempty"`
	Network     json.RawMessage   `json:"networkConfiguration,omitempty"`
	Deployments []*fakeDeployment `json:"deployments"`
	Events      []fakeEvent       `json:"events"`
	Management  string            `json:"resourceManagementType,omitempty"`
	Providers   json.RawMessage   `json:"capacityProviderStrategy,omitempty"`
	Settings    json.RawMessage   `json:"deploymentConfiguration,omitempty"`
	Current     string            `json:"currentServiceDeployment,omitempty"`
	shortARN    bool
}

type fakeDeployment struct {
	ID         string `json:"id"`
	Status     string `json:"status"`
	Definition string `json:"taskDefinition"`
	Running    int    `json:"runningCount"`
	State      string `json:"rolloutState,omitempty"`
	Reason     string `json:"rolloutStateReason,omitempty"`
	Created    int64  `json:"createdAt"`
}

type fakeEvent struct {
	Created int64  `json:"createdAt"`
	Message string `json:"message"`
}

type fakeTask struct {
	StartedBy string `json:"startedBy,omitempty"`
	Reason    string `json:"stoppedReason"`
}

type request struct {
	Cluster, Service, ServiceName, TaskDefinition, NextToken, LaunchType, Role string
	Services, ResourceIDs, ServiceDeploymentArns                               []string
	DesiredCount                                                               *int
	MaxResults                                                                 int
	Force, ForceNewDeployment                                                  bool
	LoadBalancers, NetworkConfiguration                                        json.RawMessage
}

type object = map[string]any

func newStandIn(t *testing.T) *standIn {
	f := &standIn{t: t, now: applied, services: map[string]*fakeService{}, step: succeed}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

// add gives the cluster a service that was stable before the apply.
func (f *standIn) add(name, definition string, count int) *fakeService {
	definition = arnPrefix + "task-definition/" + definition
	f.services[name] = &fakeService{Name: name, Status: "ACTIVE", Definition: definition, Desired: count, Running: count, Deployments: []*fakeDeployment{
		{ID: "ecs-svc/old", Status: "PRIMARY", Definition: definition, Running: count, State: "COMPLETED", Created: applied - 100},
	}}
	return f.services[name]
}

// succeed moves one task nearer to the goal, and then ends the rollout or the deletion.
func succeed(s *fakeService) {
	switch d := s.Deployments[0]; {
	case s.Status != "ACTIVE":
		s.Status = "INACTIVE"
	case d.Running != s.Desired:
		d.Running += cmp.Compare(s.Desired, d.Running)
		s.Running = d.Running
	default:
		s.Deployments = s.Deployments[:1]
		if d.State != "" {
			d.State = "COMPLETED"
		}
	}
}

func (f *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.now++
	f.authorization = r.Header.Get("Authorization")
	_, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	var body json.RawMessage
	var in request
	var sent map[string]json.RawMessage
	if cmp.Or(json.NewDecoder(r.Body).Decode(&body), json.Unmarshal(body, &in), json.Unmarshal(body, &sent)) != nil {
		return // The client gave up midway.
	}
	var out object
	var code string
	if f.refuse != nil {
		code = f.refuse(action)
	}
	if code == "" {
		out, code = f.answer(action, in)
	}
	if code != "" {
		w.WriteHeader(http.StatusBadRequest)
		out = object{"__type": code, "message": "refused, with token " + r.Header.Get("X-Amz-Security-Token")}
	} else if strings.HasSuffix(action, "Service") {
		write := action + " " + in.Service + in.ServiceName
		for _, key := range slices.Sorted(maps.Keys(sent)) {
			if !slices.Contains([]string{"cluster", "service", "serviceName", "clientToken"}, key) {
				write += " " + key + "=" + strings.ReplaceAll(strings.ReplaceAll(string(sent[key]), `"`, ""), arnPrefix+"task-definition/", "")
			}
		}
		f.writes = append(f.writes, write)
	}
	_ = json.NewEncoder(w).Encode(out) // The client may have given up.
}

func (f *standIn) answer(action string, in request) (out object, code string) {
	if action == "DescribeTaskDefinition" {
		// Every family has the revisions 1 to 3.
		family, revision, _ := strings.Cut(lastPart(in.TaskDefinition), ":")
		if revision > "3" {
			return nil, "ClientException"
		}
		status := "ACTIVE"
		if lastPart(in.TaskDefinition) == f.deregistered {
			status = "INACTIVE"
		}
		return object{"taskDefinition": object{"status": status, "taskDefinitionArn": arnPrefix + "task-definition/" + family + ":" + cmp.Or(revision, "3")}}, ""
	}
	if action == "DescribeScalableTargets" {
		var targets []object
		if minimum, scaled := f.minimums[strings.TrimPrefix(in.ResourceIDs[0], "service/prod/")]; scaled {
			targets = append(targets, object{"MinCapacity": minimum})
		}
		return object{"ScalableTargets": targets}, ""
	}
	if action == "DescribeServiceDeployments" {
		status := "SUCCEEDED"
		if in.ServiceDeploymentArns[0] == f.paused {
			status = "AWAITING_ACTION"
		}
		return object{"serviceDeployments": []object{{"lifecycleHookDetails": []object{{"hookId": "approve", "targetType": "PAUSE", "status": status}}}}}, ""
	}
	if lastPart(in.Cluster) != "prod" {
		return nil, "ClusterNotFoundException"
	}
	s := f.services[in.Service+in.ServiceName]
	switch action {
	case "DescribeServices":
		return f.describe(in.Services)
	case "ListServices":
		return f.list(in)
	case "ListTasks":
		return object{"taskArns": slices.Repeat([]string{arnPrefix + "task/prod/1"}, len(f.stopped))}, ""
	case "DescribeTasks":
		return object{"tasks": f.stopped}, ""
	case "CreateService":
		if s != nil && s.Status != "INACTIVE" {
			return nil, "InvalidParameterException"
		}
		s = &fakeService{Name: in.ServiceName, Status: "ACTIVE", LaunchType: in.LaunchType, Role: in.Role}
		f.services[s.Name] = s
		f.update(s, in)
	case "UpdateService":
		if s == nil || s.Status != "ACTIVE" {
			return nil, "ServiceNotActiveException"
		}
		if s.Strategy == "DAEMON" && in.DesiredCount != nil {
			return nil, "InvalidParameterException"
		}
		f.update(s, in)
	case "DeleteService":
		if s.Desired > 0 && !in.Force {
			return nil, "InvalidParameterException"
		}
		if s.Running > 0 && s.Strategy != "DAEMON" {
			f.t.Errorf("%s was deleted with %d tasks running", s.Name, s.Running)
		}
		s.Status = "DRAINING"
	default:
		f.t.Errorf("unexpected call of %s", action)
		return nil, "UnknownOperationException"
	}
	return object{"service": s}, ""
}

func (f *standIn) update(s *fakeService, in request) {
	s.Definition, s.Desired = cmp.Or(in.TaskDefinition, s.Definition), *cmp.Or(in.DesiredCount, &s.Desired)
	if in.LoadBalancers != nil {
		s.Balancers = in.LoadBalancers
	}
	if in.NetworkConfiguration != nil {
		s.Network = in.NetworkConfiguration
	}
	if in.ForceNewDeployment || in.TaskDefinition != "" || in.LoadBalancers != nil || in.NetworkConfiguration != nil {
		for _, d := range s.Deployments {
			d.Status = "ACTIVE"
		}
		s.Deployments = slices.Insert(s.Deployments, 0, &fakeDeployment{
			ID: fmt.Sprint("ecs-svc/", len(f.writes)+1), Status: "PRIMARY", Definition: s.Definition, State: "IN_PROGRESS", Created: f.now,
		})
	}
}

func (f *standIn) describe(names []string) (object, string) {
	if len(names) == 0 || len(names) > 10 {
		return nil, "InvalidParameterException"
	}
	f.batches = append(f.batches, len(names))
	var services []*fakeService
	var failures []object
	for _, name := range names {
		if s := f.services[name]; s == nil || f.failures[name] != "" {
			failures = append(failures, object{"arn": arnPrefix + "service/" + name, "reason": cmp.Or(f.failures[name], "MISSING")})
		} else {
			f.step(s)
			services = append(services, s)
		}
	}
	return object{"services": services, "failures": failures}, ""
}

func (f *standIn) list(in request) (object, string) {
	if in.MaxResults > 100 {
		return nil, "InvalidParameterException"
	}
	var all []string
	for _, name := range slices.Sorted(maps.Keys(f.services)) {
		if f.services[name].shortARN {
			all = append(all, arnPrefix+"service/"+name)
		} else {
			all = append(all, arnPrefix+"service/prod/"+name)
		}
	}
	from, _ := strconv.Atoi(in.NextToken)
	to := min(from+cmp.Or(in.MaxResults, 10), len(all))
	out := object{"serviceArns": all[from:to]}
	if to < len(all) {
		out["nextToken"] = strconv.Itoa(to)
	}
	return out, ""
}

// settings declare the given services in prod.
func (f *standIn) settings(services string) Settings {
	return Settings{Name: "ecs", Services: folder(f.t, "prod.yaml", "services: {"+services+"}"), Env: map[string]string{
		"AWS_ENDPOINT_URL": f.url, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_MAX_ATTEMPTS": "1",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}}
}

func (f *standIn) wantWrites(want ...string) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.writes, want) {
		f.t.Errorf("ECS was sent\n%q\nwant\n%q", f.writes, want)
	}
}

// folder writes files, given as pairs of name and content.
func folder(t *testing.T, pairs ...string) string {
	dir := t.TempDir()
	for pair := range slices.Chunk(pairs, 2) {
		path := filepath.Join(dir, pair[0])
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(pair[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func declaredIn(s Settings) deploy.Target {
	declared, _ := newTargets(s, time.Millisecond)
	return declared
}

func undeclaredIn(s Settings) deploy.Target {
	_, undeclared := newTargets(s, time.Millisecond)
	return undeclared
}

func afterApply() deploy.Order { return deploy.Order{Since: time.Unix(applied, 0)} }

func dryRun() deploy.Order { return deploy.Order{Since: time.Unix(applied, 0), DryRun: true} }

// run drives a target as the runner does.
func run(ctx context.Context, target deploy.Target, o deploy.Order) []deploy.Result {
	found, results := deploy.Find(ctx, []deploy.Target{target})
	deploy.Run(ctx, found, o, deploy.Limits{Concurrency: 8, Timeout: time.Minute}, func(r deploy.Result) { results = append(results, r) })
	deploy.Sort(results)
	return results
}

// runUntil ends the run once its progress says the given text.
func runUntil(t *testing.T, target deploy.Target, o deploy.Order, text string) []deploy.Result {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o.Progress = func(_ deploy.Service, messages string) {
		if strings.Contains(messages, text) {
			cancel()
		}
	}
	return run(ctx, target, o)
}

// wantRows compares results with lines of "environment outcome: changes".
func wantRows(t *testing.T, results []deploy.Result, want ...string) {
	t.Helper()
	var got []string
	for _, r := range results {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", r.Environment, r.Outcome, strings.Join(r.Changes, "; ")), ": "))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%q\nwant\n%q\nfrom %+v", got, want, results)
	}
}

// wantFailure expects one result, a failure with a remedy, whose reason holds all the parts.
func wantFailure(t *testing.T, results []deploy.Result, environment string, parts ...string) {
	t.Helper()
	if len(results) != 1 || results[0].Outcome != deploy.Failed || results[0].Environment != environment || results[0].Hint == "" {
		t.Fatalf("got %+v, want one failure of %q with a hint", results, environment)
	}
	for _, part := range parts {
		if !strings.Contains(results[0].Reason, part) {
			t.Errorf("the reason %q lacks %q", results[0].Reason, part)
		}
	}
}
