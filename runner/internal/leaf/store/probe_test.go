package store

import (
	"context"
	"testing"

	"gitlab.com/tfrun/tfrun/internal/testenv"
)

func TestCheckMayWriteChangesNothing(t *testing.T) {
	bucket, server := newBucket(t)
	revision, err := bucket.Put(t.Context(), "state", []byte("kept"), Absent)
	expect(t, "writing", err, nil)
	access := accessTo(server.Endpoint)
	access.token = testenv.ReaderToken
	reader, err := OpenGCS(t.Context(), "b", access)
	expect(t, "opening", err, nil)

	for _, key := range []string{"state", "absent"} {
		expect(t, "checking as a writer", CheckMayWrite(t.Context(), bucket, key), nil)
		expect(t, "checking as a reader", CheckMayWrite(t.Context(), reader, key), ErrDenied)
	}
	if got, err := bucket.List(t.Context(), ""); err != nil || len(got) != 1 || got[0] != (Entry{"state", revision}) {
		t.Errorf("the bucket holds %v (%v)", got, err)
	}
}

// unconditional is a store that ignores the revision expected.
type unconditional struct{ Dir }

func (u unconditional) Put(ctx context.Context, key string, data []byte, _ Revision) (Revision, error) {
	return u.Dir.Put(ctx, key, data, Absent)
}

func TestCheckMayWriteFailsWherePreconditionsAreIgnored(t *testing.T) {
	if CheckMayWrite(t.Context(), unconditional{Dir(t.TempDir())}, "lock") == nil {
		t.Error("the check passed, so the next one would empty a state")
	}
}
