package store

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

func TestOnlyWritesOfOneKeyAreKeptASecondApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pacer
		began := time.Now()
		p.note("record")
		time.Sleep(300 * time.Millisecond)
		p.await(t.Context(), "other")
		if waited := time.Since(began); waited != 300*time.Millisecond {
			t.Errorf("another key was written after %s", waited)
		}
		p.await(t.Context(), "record")
		if waited := time.Since(began); waited != time.Second {
			t.Errorf("the same key was written after %s", waited)
		}
	})
}

func TestAWriteOutlastsTheClientsRetriesOfA429(t *testing.T) {
	bucket, server := newBucket(t)
	server.Inject(testenv.Fault{Request: "^POST", Times: maxAttempts, Status: http.StatusTooManyRequests})
	_, err := bucket.Put(t.Context(), "k", []byte("v"), Absent)
	expect(t, "writing", err, nil)
}
