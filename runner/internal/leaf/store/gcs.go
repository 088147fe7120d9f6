package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

const (
	// Left alone, the client retries until its context ends.
	maxAttempts = 5
	callTimeout = 5 * time.Minute
	// writeMark is the metadata key by which a writer knows its own object.
	writeMark = "tfrun-write"
)

// backoff gives up on a bucket that is down within about ten seconds.
var backoff = gax.Backoff{Initial: 500 * time.Millisecond, Max: 4 * time.Second, Multiplier: 2}

// attemptTimeouts bound the tries of one call. The client retries errors by
// itself, but would wait on a silent connection for ever. They grow, since the
// call may only be large.
var attemptTimeouts = []time.Duration{20 * time.Second, time.Minute, callTimeout}

// bounded runs call, which must be safe to repeat, again if it hangs.
func bounded[T any](ctx context.Context, call func(context.Context) (T, error)) (result T, err error) {
	for _, timeout := range attemptTimeouts {
		attempt, cancel := context.WithTimeout(ctx, timeout)
		result, err = call(attempt)
		hung := err != nil && attempt.Err() != nil && ctx.Err() == nil
		cancel()
		if !hung {
			break
		}
	}
	return result, err
}

// GCS is a store in a bucket. An object's revision is its generation.
type GCS struct {
	name   string
	bucket *storage.BucketHandle
	// keys are those of the backend; see [GCS.Encrypted].
	keys    encryption
	encrypt bool
	writes  *pacer
}

// OpenGCS connects to bucket as Terraform's backend would, and checks that it
// exists: a missing bucket must not pass for one with no state in it.
func OpenGCS(ctx context.Context, bucket string, access Access) (*GCS, error) {
	keys, err := access.encryption()
	if err != nil {
		return nil, err
	}
	client, err := access.client(ctx)
	if err != nil {
		return nil, err
	}
	g := &GCS{name: bucket, bucket: client.Bucket(bucket).Retryer(storage.WithMaxAttempts(maxAttempts), storage.WithBackoff(backoff)), keys: keys, writes: &pacer{}}

	// Listing needs no right that `terraform init` does not.
	_, err = bounded(ctx, func(ctx context.Context) (*storage.ObjectAttrs, error) {
		probe := g.bucket.Objects(ctx, &storage.Query{Prefix: "tfrun/", Delimiter: "/"})
		probe.PageInfo().MaxSize = 1
		return probe.Next()
	})
	if err != nil && !errors.Is(err, iterator.Done) {
		return nil, g.explain("listing", "", err)
	}
	return g, nil
}

// ConnectGCS is [OpenGCS] as a [Connector].
func ConnectGCS(ctx context.Context, bucket string, access Access) (Bucket, error) {
	return OpenGCS(ctx, bucket, access)
}

// Encrypted returns the same bucket under the backend's encryption key, if it
// has one. State is read through it, and plans, which hold a copy of the
// state, are kept through it.
func (g *GCS) Encrypted() Store {
	encrypted := *g
	encrypted.encrypt = true
	return &encrypted
}

// Name implements [Store].
func (g *GCS) Name(key string) string { return "gs://" + g.name + "/" + key }

func (g *GCS) object(key string) *storage.ObjectHandle {
	if g.encrypt && g.keys.supplied != nil {
		return g.bucket.Object(key).Key(g.keys.supplied)
	}
	return g.bucket.Object(key)
}

func (g *GCS) at(key string, expected Revision) *storage.ObjectHandle {
	if expected == Absent {
		return g.object(key).If(storage.Conditions{DoesNotExist: true})
	}
	// Another store's revision gives 0, and must match no object.
	generation, _ := strconv.ParseInt(string(expected), 10, 64)
	return g.object(key).If(storage.Conditions{GenerationMatch: max(generation, 1)})
}

// Get implements [Store].
func (g *GCS) Get(ctx context.Context, key string) (Object, error) {
	return bounded(ctx, func(ctx context.Context) (Object, error) {
		reader, err := g.object(key).NewReader(ctx)
		if err != nil {
			return Object{}, g.explain("reading", key, err)
		}
		defer reader.Close()
		data, err := io.ReadAll(reader)
		if err != nil {
			return Object{}, g.explain("reading", key, err)
		}
		return Object{Data: data, Revision: numbered(reader.Attrs.Generation), Modified: reader.Attrs.LastModified}, nil
	})
}

// Put implements [Store].
func (g *GCS) Put(ctx context.Context, key string, data []byte, expected Revision) (Revision, error) {
	mark := rand.Text()
	attrs, err := g.upload(ctx, key, data, expected, mark)
	// The client's own pauses are random, and may all have fallen within one second.
	if statusOf(err) == http.StatusTooManyRequests {
		g.writes.note(key)
		attrs, err = g.upload(ctx, key, data, expected, mark)
	}
	// When a reply is lost, the retry fails against our own first attempt.
	if err != nil && expected != impossible {
		if stored, statErr := bounded(ctx, g.object(key).Attrs); statErr == nil && stored.Metadata[writeMark] == mark {
			attrs, err = stored, nil
		}
	}
	if err != nil {
		return Absent, g.explain("writing", key, err)
	}
	g.writes.note(key)
	return numbered(attrs.Generation), nil
}

func (g *GCS) upload(ctx context.Context, key string, data []byte, expected Revision, mark string) (*storage.ObjectAttrs, error) {
	g.writes.await(ctx, key)
	return bounded(ctx, func(ctx context.Context) (*storage.ObjectAttrs, error) {
		writer := g.at(key, expected).NewWriter(ctx)
		writer.Metadata = map[string]string{writeMark: mark}
		writer.ChunkSize = min(len(data)+1, writer.ChunkSize) // the size of the buffer that retries need
		if g.encrypt {
			writer.KMSKeyName = g.keys.kms
		}
		_, _ = writer.Write(data) // Close returns the same error
		err := writer.Close()
		return writer.Attrs(), err
	})
}

// Delete implements [Store].
func (g *GCS) Delete(ctx context.Context, key string, expected Revision) error {
	_, err := bounded(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, g.at(key, expected).Delete(ctx) })
	if err != nil && !errors.Is(err, storage.ErrObjectNotExist) {
		return g.explain("deleting", key, err)
	}
	return nil
}

// List implements [Store].
func (g *GCS) List(ctx context.Context, prefix string) ([]Entry, error) {
	found, err := g.Search(ctx, Query{Prefix: prefix})
	return found.Entries, err
}

// Search implements [Store].
func (g *GCS) Search(ctx context.Context, q Query) (Listing, error) {
	query := &storage.Query{Prefix: q.Prefix, StartOffset: q.After, EndOffset: q.Before, Delimiter: q.delimiter()}
	if err := query.SetAttrSelection([]string{"Name", "Generation"}); err != nil {
		return Listing{}, err
	}
	return bounded(ctx, func(ctx context.Context) (found Listing, _ error) {
		objects := g.bucket.Objects(ctx, query)
		objects.PageInfo().MaxSize = q.pageSize()
		for {
			attrs, err := objects.Next()
			switch {
			case errors.Is(err, iterator.Done):
				return found, nil
			case err != nil:
				return Listing{}, g.explain("listing", q.Prefix, err)
			case attrs.Prefix != "":
				found.addParent(q, attrs.Prefix)
			case !found.add(q, Entry{Key: attrs.Name, Revision: numbered(attrs.Generation)}):
				return found, nil
			}
		}
	})
}

// Google's libraries have no one error type for a token that cannot be had.
var aboutToken = regexp.MustCompile(`^(credentials|auth|oauth2|impersonate)\b`)

// statusOf is 0 for an error that is not Google's answer.
func statusOf(err error) int {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return api.Code
	}
	return 0
}

func (g *GCS) explain(doing, key string, err error) error {
	api, _ := errors.AsType[*googleapi.Error](err)
	status := statusOf(err)
	if request := (*url.Error)(nil); errors.As(err, &request) {
		err = request.Err // without the long address
	}
	switch {
	case errors.Is(err, storage.ErrObjectNotExist):
		return fmt.Errorf("%s: %w", g.Name(key), ErrNotFound)
	case status == http.StatusPreconditionFailed:
		return fmt.Errorf("%s: %w", g.Name(key), ErrConflict)
	case errors.Is(err, storage.ErrBucketNotExist) || status == http.StatusNotFound:
		return fault.Errorf("the bucket gs://%s %w", g.name, ErrNoBucket).
			Hintf("correct `bucket` in tfrun.yaml, TFRUN_BUCKET or the backend block, or create it with `tfrun bootstrap`")
	case status == http.StatusUnauthorized:
		return fault.Errorf("%s %s: Google rejected the credentials (401)", doing, g.Name(key)).Hintf(credentialsHint)
	case status == http.StatusForbidden:
		return fault.Errorf("%s %s: %w (403): %s", doing, g.Name(key), ErrDenied, api.Message).Hintf(AccessHint)
	case aboutToken.MatchString(err.Error()):
		return fault.Errorf("%s %s: no usable Google credentials: %w", doing, g.Name(key), err).Hintf(credentialsHint)
	default:
		return fault.Errorf("%s %s: %w", doing, g.Name(key), err).Hintf("check that Cloud Storage can be reached from here, then try again")
	}
}
