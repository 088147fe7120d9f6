//go:build delivery

package rollout_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/kube"
	"gitlab.com/tfrun/tfrun/internal/testenv/servers"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/deploy/rollout"
)

// A canary is a Rollout that pauses for a person at steps 1, 4 and 6.
type canary struct {
	*testing.T
	k    *servers.Kubernetes
	name string
}

func (c canary) deploy(image string) {
	c.k.Apply(c, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {namespace: default, name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: web, image: %[2]q}]}}
  strategy: {canary: {steps: [{setWeight: 20}, {pause: {}}, {setWeight: 50}, {pause: {duration: 1}}, {pause: {}}, {setWeight: 80}, {pause: {}}]}}`, c.name, image))
}

func (c canary) reaches(want string) {
	c.Helper()
	s, err := rollout.Follow(c.Context(), c.k.Client, "default", c.name, nil)
	if !strings.Contains(s.String(), want) || (err != nil) != (s.Phase == rollout.Degraded) {
		c.Fatalf("want %q, got %s, %v", want, s, err)
	}
}

func (c canary) promote(p rollout.Promotion, want bool) {
	c.Helper()
	if acted, err := rollout.Promote(c.Context(), c.k.Client, "default", c.name, p); err != nil || acted != want {
		c.Fatalf("promoting %+v: acted %v, %v", p, acted, err)
	}
}

// dying returns a client whose job is killed at its nth write, before or after that reaches the cluster.
func (c canary) dying(n int32, delivered bool) (context.Context, *kube.Client) {
	ctx, kill := context.WithCancel(c.Context())
	address, _ := url.Parse(c.k.Endpoint)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.k.CA))
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	var writes atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPatch || writes.Add(1) != n {
			proxy.ServeHTTP(w, r)
			return
		}
		if delivered {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
		}
		kill()
		panic(http.ErrAbortHandler)
	}))
	c.Cleanup(server.Close)
	c.Cleanup(kill)
	client, err := kube.Connect(kube.Access{
		Endpoint: server.URL, CA: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		Token: func(context.Context) (string, error) { return c.k.Token, nil },
	})
	if err != nil {
		c.Fatal(err)
	}
	return ctx, client
}

func TestDeliveryRollouts(t *testing.T) {
	k := servers.StartKubernetes(t, "1.34")
	k.RunRollouts(t)
	run := func(name string, test func(canary)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := canary{t, k, name}
			c.deploy("web:1")
			c.reaches("Healthy")
			c.deploy("web:2")
			c.reaches("Paused at step 1/7, weight 20%")
			test(c)
		})
	}
	a, b := rollout.Promotion{Key: "7/a"}, rollout.Promotion{Key: "7/b"}

	run("each-job-passes-one-pause", func(c canary) {
		c.promote(a, true)
		c.reaches("Paused at step 4/7, weight 50%")
		c.promote(a, false)
		c.promote(b, true)
		c.reaches("step 6/7")
		c.promote(a, false)
		c.promote(rollout.Promotion{}, true)
		c.reaches("Healthy")
		c.promote(rollout.Promotion{}, false)
		c.deploy("web:3")
		c.reaches("step 1/7")
		c.promote(a, false)
	})
	for i, delivered := range []bool{false, true, false, true} {
		run(fmt.Sprint("killed-", i), func(c canary) {
			ctx, client := c.dying(int32(1+i/2), delivered)
			if _, err := rollout.Promote(ctx, client, "default", c.name, a); err == nil {
				c.Fatal("the job was not killed")
			}
			if done := i == 3; done {
				c.reaches("step 4/7")
			}
			c.promote(a, i != 3)
			c.reaches("step 4/7")
		})
	}
	run("at-once", func(c canary) {
		var running sync.WaitGroup
		var actions atomic.Int32
		for range 4 {
			running.Go(func() {
				if acted, err := rollout.Promote(c.Context(), k.Client, "default", c.name, a); err != nil {
					c.Error(err)
				} else if acted {
					actions.Add(1)
				}
			})
		}
		running.Wait()
		c.reaches("step 4/7")
		if actions.Load() != 1 {
			c.Errorf("%d acted", actions.Load())
		}
	})
	run("full", func(c canary) {
		full := rollout.Promotion{Full: true, Key: "7/full"}
		c.promote(full, true)
		c.reaches("Healthy")
		c.deploy("web:3")
		c.reaches("step 1/7")
		c.promote(full, false)
	})
	run("paused-by-hand", func(c canary) {
		k.Patch(c, rollout.Ref("default", c.name), "", `{"spec":{"paused":true}}`)
		c.reaches("by hand")
		c.promote(a, true)
		c.reaches("step 4/7")
	})
	run("abort", func(c canary) {
		abort := func(want bool) {
			if acted, err := rollout.Abort(c.Context(), k.Client, "default", c.name); acted != want || err != nil {
				c.Fatalf("acted %v, %v", acted, err)
			}
		}
		abort(true)
		c.reaches("Degraded at step 0/7, weight 0%: RolloutAborted")
		abort(false)
		if acted, err := rollout.Promote(c.Context(), k.Client, "default", c.name, rollout.Promotion{Full: true}); acted || err == nil {
			c.Errorf("an aborted Rollout was promoted: %v, %v", acted, err)
		}
		c.deploy("web:1")
		c.reaches("Healthy")
		abort(false)
	})
	t.Run("reminded", func(t *testing.T) {
		t.Parallel()
		// The scripted controller never answers a Rollout that has no template.
		k.Apply(t, "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {namespace: default, name: unanswered}, spec: {}}")
		go func() { _, _ = rollout.Follow(t.Context(), k.Client, "default", "unanswered", nil) }() // it ends with the test
		servers.Eventually(t, func() error {
			var live struct {
				Metadata struct{ Annotations map[string]string }
			}
			k.Get(t, rollout.Ref("default", "unanswered"), &live)
			if live.Metadata.Annotations["tfrun/reminded"] == "" {
				return errors.New("the controller was not reminded")
			}
			return nil
		})
	})
	if _, err := rollout.Follow(t.Context(), k.Client, "default", "absent", nil); !errors.Is(err, kube.ErrNotFound) {
		t.Errorf("an absent Rollout gave %v", err)
	}
}
