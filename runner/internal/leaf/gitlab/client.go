package gitlab

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	api "github.com/xanzy/go-gitlab"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

const (
	requestTimeout = 30 * time.Second
	maxAttempts    = 4
	firstBackoff   = 250 * time.Millisecond
	// A rate limit is waited out, up to a point.
	maxRateLimited = 8
	maxRetryAfter  = 2 * time.Minute
)

// A Client calls one GitLab instance with one token.
type Client struct {
	api *api.Client
	// tokenName is the variable that the token came from, for messages.
	tokenName string
	// pause gives other jobs the time to finish writing the note.
	pause func(context.Context) error
	// knownUser is the token's, once GitLab has named it.
	knownUser atomic.Pointer[api.User]
}

// NewClient returns a client for the API at url, with the token that env
// holds under tokenName.
func NewClient(url, tokenName string, env map[string]string) (*Client, error) {
	if env[tokenName] == "" {
		return nil, fault.Errorf("%s is not set", tokenName).
			Hintf("set the CI/CD variable %s to an access token with the api scope; CI_JOB_TOKEN cannot do this", tokenName)
	}
	return newClient(url, tokenName, env, api.NewClient)
}

type connector func(token string, options ...api.ClientOptionFunc) (*api.Client, error)

func newClient(url, tokenName string, env map[string]string, connect connector) (*Client, error) {
	if url == "" {
		return nil, fault.Errorf("CI_API_V4_URL is not set").Hintf("set it as in https://gitlab.example.com/api/v4")
	}
	transport, err := newTransport(env)
	if err != nil {
		return nil, err
	}
	httpClient := &http.Client{
		Transport: transport,
		Timeout:   requestTimeout,
		// A redirect would carry the token to another host, or turn a POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	client, err := connect(env[tokenName], api.WithBaseURL(url), api.WithHTTPClient(httpClient),
		api.WithoutRetries(), api.WithCustomLimiter(noLimiter{}))
	if err != nil {
		return nil, fmt.Errorf("GitLab's address %s: %w", url, err)
	}
	return &Client{api: client, tokenName: tokenName, pause: pauseForOtherJobs}, nil
}

// noLimiter replaces go-gitlab's own, which guesses from headers that do not
// reflect every limit. Retry-After is the authority.
type noLimiter struct{}

func (noLimiter) Wait(context.Context) error { return nil }

var (
	// ErrNotFound reports what does not exist, or what the token may not see.
	ErrNotFound = errors.New("not found (404)")
	// ErrForbidden reports a 403.
	ErrForbidden = errors.New("forbidden")
	// ErrNotRetryable reports a 403 that is about the job and not the token.
	ErrNotRetryable = fmt.Errorf("%w: the job cannot be retried", ErrForbidden)
	// errBadRequest reports a 400.
	errBadRequest = errors.New("GitLab refused the request")
	// errUnanswered marks a request that may or may not have taken effect.
	errUnanswered = errors.New("GitLab did not answer")
)

type request func(option api.RequestOptionFunc) (*api.Response, error)

// once sends a request that must not take effect twice. It repeats it only
// after a 429, which GitLab gives before doing anything.
func (c *Client) once(ctx context.Context, send request) error {
	for attempt := 1; ; attempt++ {
		response, err := send(api.WithContext(ctx))
		if err == nil {
			return nil
		}
		if response == nil || response.StatusCode != http.StatusTooManyRequests || attempt == maxRateLimited {
			return c.explain(response, err)
		}
		wait := retryAfter(response.Header.Get("Retry-After"))
		if wait > maxRetryAfter {
			return c.explain(response, err)
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// call sends a request that is safe to repeat.
func (c *Client) call(ctx context.Context, send request) error {
	return persist(ctx, func() error { return c.once(ctx, send) })
}

// persist runs try again while GitLab does not answer.
func persist(ctx context.Context, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		if !errors.Is(err, errUnanswered) || attempt == maxAttempts || sleep(ctx, firstBackoff<<(attempt-1)) != nil {
			return err
		}
	}
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.Atoi(header); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return time.Second
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (c *Client) explain(response *api.Response, err error) error {
	var status int
	if response != nil {
		status = response.StatusCode
	}
	switch {
	case errors.As(err, &x509.UnknownAuthorityError{}):
		return fault.Errorf("%w", err).Hintf("set %s to the file with the certificate of GitLab's authority; a runner does so in its jobs", caVariable)
	case status == http.StatusBadRequest:
		return fmt.Errorf("%w: %w", errBadRequest, err)
	case status == http.StatusUnauthorized:
		return fault.Errorf("GitLab rejected %s (401)", c.tokenName).
			Hintf("the token is wrong, expired or revoked; set %s to a new one with the api scope", c.tokenName)
	case status == http.StatusForbidden && strings.Contains(err.Error(), "not retryable"):
		return ErrNotRetryable
	case status == http.StatusForbidden:
		return fault.Errorf("%w: %w", ErrForbidden, err).Hintf("%s needs the api scope, and at least the Reporter role in the project", c.tokenName)
	case status == http.StatusNotFound:
		return fault.Errorf("%s %s: %w", response.Request.Method, response.Request.URL.Path, ErrNotFound).
			Hintf("GitLab also says this of what a token may not see: make the user of %s a member of the project", c.tokenName)
	case status >= http.StatusInternalServerError:
		err = errors.New(response.Status) // the body is a proxy's HTML
		fallthrough
	case status < http.StatusMultipleChoices: // no reply, or half of one
		return fault.Errorf("%w: %w", errUnanswered, err).Hintf("retry the job when GitLab is back")
	default:
		return err
	}
}

// TokenName returns the variable that the token came from.
func (c *Client) TokenName() string { return c.tokenName }
