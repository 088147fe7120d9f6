package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/awsconfig"
)

// S3 is a store in an S3 bucket. An object's revision is its ETag, which
// repeats for equal bytes, so a record that is raced over must hold a nonce.
type S3 struct {
	name   string
	client *s3.Client
	config aws.Config
	access S3Access
	// key is set in the store that [S3.Encrypted] returns.
	key customerKey
}

// OpenS3 connects to bucket as Terraform's backend would.
func OpenS3(ctx context.Context, bucket string, access S3Access) (*S3, error) {
	cfg, err := access.identity.Load()
	if err != nil {
		return nil, err
	}
	cfg.Region = cmp.Or(cfg.Region, awsconfig.AnyRegion)
	cfg.Retryer = newAWSRetryer
	cfg.HTTPClient = keepingConnections(cfg.HTTPClient)
	b := &S3{name: bucket, config: cfg, access: access}
	b.connect(cfg.Region)
	if access.findRegion {
		b.connect(cmp.Or(b.region(ctx), cfg.Region))
	}
	return b, nil
}

// keepingConnections spares a handshake for each request, as the SDK would keep only ten connections open.
func keepingConnections(client aws.HTTPClient) aws.HTTPClient {
	buildable, ok := client.(*awshttp.BuildableClient)
	if !ok {
		buildable = awshttp.NewBuildableClient()
	}
	return buildable.WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = RequestsAtOnce })
}

func newAWSRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts, o.MaxBackoff, o.RateLimiter = maxAttempts, backoff.Max, ratelimit.None
		// S3 answers 409 to one of two conditional writes that overlap, and asks for another try.
		busy := map[int]struct{}{http.StatusConflict: {}, http.StatusTooManyRequests: {}}
		o.Retryables = append(o.Retryables, retry.RetryableHTTPStatusCode{Codes: busy})
	})
}

func (b *S3) connect(region string) {
	b.client = s3.NewFromConfig(b.config, func(o *s3.Options) {
		o.Region, o.UsePathStyle = region, b.access.pathStyle
		o.BaseEndpoint = cmp.Or(endpointURL(b.access.endpoint), o.BaseEndpoint)
		// Many servers that are like S3 lack the newer checksums. Each write has an MD5.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
}

// endpointURL adds the scheme that older backend blocks leave out.
func endpointURL(endpoint string) *string {
	if endpoint != "" && !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	return awsconfig.Optional(endpoint)
}

// region returns the bucket's, or "". S3 names it even in a redirect or a refusal.
func (b *S3) region(ctx context.Context) string {
	out, err := bounded(ctx, func(ctx context.Context) (*s3.HeadBucketOutput, error) {
		return b.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &b.name})
	})
	if err == nil {
		return aws.ToString(out.BucketRegion)
	}
	if answer := (*smithyhttp.ResponseError)(nil); errors.As(err, &answer) && answer.Response != nil && answer.Response.Response != nil {
		return answer.Response.Header.Get("X-Amz-Bucket-Region")
	}
	return ""
}

// Encrypted returns the same bucket under the backend's customer key, if it has one.
func (b *S3) Encrypted() Store {
	encrypted := *b
	if b.access.encrypt && b.access.customerKey != "" {
		encrypted.key = newCustomerKey(b.access.customerKey)
	}
	return &encrypted
}

// Name implements [Store].
func (b *S3) Name(key string) string { return "s3://" + b.name + "/" + key }

func revisionOfETag(etag *string) Revision { return Revision(strings.Trim(aws.ToString(etag), `"`)) }

func etagOf(r Revision) *string { return new(`"` + string(r) + `"`) }

// Get implements [Store].
func (b *S3) Get(ctx context.Context, key string) (Object, error) {
	object, err := bounded(ctx, func(ctx context.Context) (Object, error) {
		out, err := b.client.GetObject(ctx, &s3.GetObjectInput{
			Bucket: &b.name, Key: &key, SSECustomerAlgorithm: b.key.algorithm, SSECustomerKey: b.key.key, SSECustomerKeyMD5: b.key.digest,
		})
		if err != nil {
			return Object{}, err
		}
		defer out.Body.Close()
		data, err := io.ReadAll(out.Body)
		return Object{Data: data, Revision: revisionOfETag(out.ETag), Modified: aws.ToTime(out.LastModified)}, err
	})
	if err != nil {
		return Object{}, b.explain("reading", key, err)
	}
	return object, nil
}

// Put implements [Store].
func (b *S3) Put(ctx context.Context, key string, data []byte, expected Revision) (Revision, error) {
	mark := rand.Text()
	out, err := bounded(ctx, func(ctx context.Context) (*s3.PutObjectOutput, error) {
		return b.client.PutObject(ctx, b.putInput(key, data, expected, mark))
	})
	if err == nil {
		return revisionOfETag(out.ETag), nil
	}
	// When a reply is lost, the retry fails against our own first attempt.
	head, headErr := bounded(ctx, func(ctx context.Context) (*s3.HeadObjectOutput, error) {
		return b.client.HeadObject(ctx, &s3.HeadObjectInput{
			Bucket: &b.name, Key: &key, SSECustomerAlgorithm: b.key.algorithm, SSECustomerKey: b.key.key, SSECustomerKeyMD5: b.key.digest,
		})
	})
	if headErr == nil && head.Metadata[writeMark] == mark {
		return revisionOfETag(head.ETag), nil
	}
	if err = b.explain("writing", key, err); errors.Is(err, ErrNotFound) { // the revision that was expected is gone
		err = fmt.Errorf("%s: %w", b.Name(key), ErrConflict)
	}
	return Absent, err
}

func (b *S3) putInput(key string, data []byte, expected Revision, mark string) *s3.PutObjectInput {
	in := &s3.PutObjectInput{
		Bucket: &b.name, Key: &key, Body: bytes.NewReader(data), ContentMD5: base64MD5(data),
		Metadata: map[string]string{writeMark: mark}, ACL: types.ObjectCannedACL(b.access.acl),
	}
	if expected == Absent {
		in.IfNoneMatch = new("*")
	} else {
		in.IfMatch = etagOf(expected)
	}
	// Records get the state's encryption too, since a bucket's policy may demand it of every object.
	switch {
	case b.key.key != nil:
		in.SSECustomerAlgorithm, in.SSECustomerKey, in.SSECustomerKeyMD5 = b.key.algorithm, b.key.key, b.key.digest
	case b.access.encrypt && b.access.kmsKey != "":
		in.ServerSideEncryption, in.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, &b.access.kmsKey
	case b.access.encrypt:
		in.ServerSideEncryption = types.ServerSideEncryptionAes256
	}
	return in
}

// Delete implements [Store].
func (b *S3) Delete(ctx context.Context, key string, expected Revision) error {
	_, err := bounded(ctx, func(ctx context.Context) (*s3.DeleteObjectOutput, error) {
		return b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key, IfMatch: etagOf(cmp.Or(expected, impossible))})
	})
	if err == nil {
		return nil
	}
	err = b.explain("deleting", key, err)
	if errors.Is(err, ErrConflict) { // a versioned bucket says so of an object that is gone, too
		_, readErr := b.Get(ctx, key)
		if errors.Is(readErr, ErrNotFound) {
			return nil
		}
	}
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// List implements [Store].
func (b *S3) List(ctx context.Context, prefix string) ([]Entry, error) {
	found, err := b.Search(ctx, Query{Prefix: prefix})
	return found.Entries, err
}

// Search implements [Store].
func (b *S3) Search(ctx context.Context, q Query) (Listing, error) {
	input := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &q.Prefix, StartAfter: awsconfig.Optional(q.After), Delimiter: awsconfig.Optional(q.delimiter())}
	pageSize := func(o *s3.ListObjectsV2PaginatorOptions) { o.Limit = int32(q.pageSize()) }
	return bounded(ctx, func(ctx context.Context) (found Listing, _ error) {
		for pages := s3.NewListObjectsV2Paginator(b.client, input, pageSize); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return Listing{}, b.explain("listing", q.Prefix, err)
			}
			for _, folder := range page.CommonPrefixes {
				found.addParent(q, aws.ToString(folder.Prefix))
			}
			for _, object := range page.Contents {
				if !found.add(q, Entry{Key: aws.ToString(object.Key), Revision: revisionOfETag(object.ETag)}) {
					return found, nil
				}
			}
		}
		return found, nil
	})
}

// Versioned implements [Bucket].
func (b *S3) Versioned(ctx context.Context) (bool, error) {
	out, err := bounded(ctx, func(ctx context.Context) (*s3.GetBucketVersioningOutput, error) {
		return b.client.GetBucketVersioning(ctx, &s3.GetBucketVersioningInput{Bucket: &b.name})
	})
	if err != nil {
		return false, b.explain("reading the settings of", "", err)
	}
	return out.Status == types.BucketVersioningStatusEnabled, nil
}

const awsCredentialsHint = "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; " +
	"in CI, a workspace's `env` can set AWS_ROLE_ARN to sign in with the job's ID token"

// awsAnswer returns the status and the error code of a failed request. Both are zero if there was no answer.
func awsAnswer(err error) (status int, code string) {
	if answer := (*smithyhttp.ResponseError)(nil); errors.As(err, &answer) && answer.Response != nil && answer.Response.Response != nil {
		status = answer.HTTPStatusCode()
	}
	if api := smithy.APIError(nil); errors.As(err, &api) {
		code = api.ErrorCode()
	}
	return status, code
}

func (b *S3) explain(doing, key string, err error) error {
	status, code := awsAnswer(err)
	switch {
	case strings.Contains(err.Error(), "get identity: "): // the SDK has no type for this, and wraps STS's answer
		return fault.Errorf("%s %s: no usable AWS credentials: %w", doing, b.Name(key), err).Hintf(awsCredentialsHint)
	case code == "NoSuchBucket":
		return fault.Errorf("the bucket s3://%s %w", b.name, ErrNoBucket).Hintf("correct the backend's bucket or `records`, or create the bucket")
	case code == "NoSuchKey":
		return fmt.Errorf("%s: %w", b.Name(key), ErrNotFound)
	case status == http.StatusPreconditionFailed, status == http.StatusConflict:
		return fmt.Errorf("%s: %w", b.Name(key), ErrConflict)
	case status == http.StatusMovedPermanently, code == "AuthorizationHeaderMalformed":
		return fault.Errorf("s3://%s is not in the region %s", b.name, b.client.Options().Region).Hintf("set the backend's region, or AWS_REGION")
	case code == "InvalidAccessKeyId", code == "SignatureDoesNotMatch", code == "ExpiredToken", code == "InvalidToken":
		return fault.Errorf("%s %s: AWS rejected the credentials (%s)", doing, b.Name(key), code).Hintf(awsCredentialsHint)
	case status == http.StatusForbidden:
		return fault.Errorf("%s %s: %w (403)", doing, b.Name(key), ErrDenied).Hintf(S3AccessHint)
	}
	return fault.Errorf("%s %s: %w", doing, b.Name(key), err).Hintf("check that S3 can be reached from here, then try again")
}
