package store

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

func accessTo(endpoint string) Access {
	return AccessFor(nil, map[string]string{"GOOGLE_STORAGE_CUSTOM_ENDPOINT": endpoint, "GOOGLE_OAUTH_ACCESS_TOKEN": testenv.WriterToken})
}

func newBucket(t *testing.T) (*GCS, *testenv.GCS) {
	t.Helper()
	t.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
	server, err := testenv.NewGCS("b")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	bucket, err := OpenGCS(t.Context(), "b", accessTo(server.Endpoint))
	if err != nil {
		t.Fatal(err)
	}
	return bucket, server
}

func TestContract(t *testing.T) {
	bucket, _ := newBucket(t)
	inS3, _ := newS3(t)
	versioned, aws := newS3(t)
	aws.KeepVersions(t, "b")
	for name, s := range map[string]Store{"gcs": bucket, "s3": inS3, "s3 with versions": versioned, "dir": Dir(t.TempDir() + "/new")} {
		t.Run(name, func(t *testing.T) {
			t.Run("revisions", func(t *testing.T) { testRevisions(t, s) })
			t.Run("listing", func(t *testing.T) { testListing(t, s) })
			t.Run("search", func(t *testing.T) { testSearch(t, s) })
			t.Run("race", func(t *testing.T) { testRace(t, s) })
		})
	}
}

func expect(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func testRevisions(t *testing.T, s Store) {
	ctx, key := t.Context(), "a/b c/é.json"
	_, err := s.Get(ctx, key)
	expect(t, "reading an absent object", err, ErrNotFound)
	_, err = s.Put(ctx, key, nil, impossible)
	expect(t, "replacing an absent object", err, ErrConflict)
	first, err := s.Put(ctx, key, []byte("one"), Absent)
	expect(t, "creating", err, nil)
	_, err = s.Put(ctx, key, []byte("one"), Absent)
	expect(t, "creating twice", err, ErrConflict)
	second, err := s.Put(ctx, key, []byte("two"), first)
	expect(t, "replacing", err, nil)
	_, err = s.Put(ctx, key, []byte("three"), first)
	expect(t, "replacing an old revision", err, ErrConflict)
	expect(t, "deleting an old revision", s.Delete(ctx, key, first), ErrConflict)
	if got, err := s.Get(ctx, key); err != nil || string(got.Data) != "two" || got.Revision != second {
		t.Fatalf("got %q at %s (%v), want two at %s", got.Data, got.Revision, err, second)
	}
	expect(t, "deleting", s.Delete(ctx, key, second), nil)
	expect(t, "deleting twice", s.Delete(ctx, key, second), nil)
	_, err = s.Get(ctx, key)
	expect(t, "reading a deleted object", err, ErrNotFound)
}

func testListing(t *testing.T, s Store) {
	revisions := map[string]Revision{}
	for _, key := range []string{"w/review-a/z", "w/review-a/deep/y", "w/review-ab/x"} {
		var err error
		revisions[key], err = s.Put(t.Context(), key, []byte(key), Absent)
		expect(t, "creating", err, nil)
	}
	for prefix, want := range map[string][]Entry{
		"w/review-a/": {{"w/review-a/deep/y", revisions["w/review-a/deep/y"]}, {"w/review-a/z", revisions["w/review-a/z"]}},
		"w/review-ab": {{"w/review-ab/x", revisions["w/review-ab/x"]}},
		"w/none/":     nil,
	} {
		if got, err := s.List(t.Context(), prefix); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("List(%q) = %v, %v; want %v", prefix, got, err, want)
		}
	}
}

func testSearch(t *testing.T, s Store) {
	for _, key := range []string{"q/a/log/1", "q/a/log/2", "q/a/unit", "q/b/log/1", "q/c", "r"} {
		_, err := s.Put(t.Context(), key, []byte(key), Absent)
		expect(t, "creating", err, nil)
	}
	for want, q := range map[string]Query{
		"[q/a/unit q/b/log/1] [] false":  {After: "q/a/log/2", Before: "q/c"},
		"[q/a/log/2 q/a/unit] [] true":   {After: "q/a/log/1", Most: 2},
		"[q/b/log/1 q/c] [] false":       {After: "q/b", Most: 2},
		"[q/a/unit q/c] [q/a q/b] false": {Omit: "log"},
	} {
		q.Prefix = "q/"
		found, err := s.Search(t.Context(), q)
		var keys []string
		for _, entry := range found.Entries {
			keys = append(keys, entry.Key)
		}
		if got := fmt.Sprint(keys, found.Parents, found.More); err != nil || got != want {
			t.Errorf("%+v gives %s (%v), want %s", q, got, err, want)
		}
	}
}

func testRace(t *testing.T, s Store) {
	var winners atomic.Int32
	var writers sync.WaitGroup
	for range 16 {
		writers.Go(func() {
			if _, err := s.Put(t.Context(), "race", []byte("same"), Absent); err == nil {
				winners.Add(1)
			} else if !errors.Is(err, ErrConflict) {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if winners.Load() != 1 {
		t.Errorf("%d writers won", winners.Load())
	}
}

func TestAWriteWhoseReplyIsLostSucceeds(t *testing.T) {
	bucket, server := newBucket(t)
	server.Inject(testenv.Fault{Request: "^POST", Times: 1, Status: http.StatusServiceUnavailable, TakesEffect: true})
	revision, err := bucket.Put(t.Context(), "k", []byte("v"), Absent)
	expect(t, "writing", err, nil)
	if got, err := bucket.Get(t.Context(), "k"); err != nil || got.Revision != revision {
		t.Errorf("the object is at %s (%v), but Put said %s", got.Revision, err, revision)
	}
}

func TestASilentConnectionIsGivenUpAndTriedAgain(t *testing.T) {
	bucket, server := newBucket(t)
	defer func(first time.Duration) { attemptTimeouts[0] = first }(attemptTimeouts[0])
	attemptTimeouts[0] = 200 * time.Millisecond
	server.Inject(testenv.Fault{Request: "^POST", Times: 1, TakesEffect: true, Hangs: true})
	_, err := bucket.Put(t.Context(), "k", []byte("v"), Absent)
	expect(t, "writing", err, nil)
	server.Inject(testenv.Fault{Request: "^GET", Times: 1, Hangs: true})
	if got, err := bucket.Get(t.Context(), "k"); err != nil || string(got.Data) != "v" {
		t.Errorf("got %q, %v", got.Data, err)
	}
}

// The emulator ignores keys, so this looks at what is sent.
func TestOnlyTheEncryptedViewSendsTheBackendsKey(t *testing.T) {
	t.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
	var sent sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			sent.Store(r.URL.Query().Get("name"), r.Header.Get("X-Goog-Encryption-Key")+r.URL.Query().Get("kmsKeyName"))
		}
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()

	supplied, kms := accessTo(server.URL+"/storage/v1/"), accessTo(server.URL+"/storage/v1/")
	supplied.encryptionKey, kms.kmsKey = strings.Repeat("A", 43)+"=", "projects/p/cryptoKeys/k"
	for want, access := range map[string]Access{supplied.encryptionKey: supplied, kms.kmsKey: kms} {
		bucket, err := OpenGCS(t.Context(), "b", access)
		expect(t, "opening", err, nil)
		_, planErr := bucket.Encrypted().Put(t.Context(), "plan", nil, Absent)
		_, recordErr := bucket.Put(t.Context(), "record", nil, Absent)
		expect(t, "writing", errors.Join(planErr, recordErr), nil)
		forPlan, _ := sent.Load("plan")
		forRecord, _ := sent.Load("record")
		if forPlan != want || forRecord != "" {
			t.Errorf("sent %q with the plan and %q with the record, want %q and none", forPlan, forRecord, want)
		}
	}
}
