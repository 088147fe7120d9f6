package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// throttledAttempts bounds how often a request that the server turned away as one too many is sent.
const throttledAttempts = 5

type request struct {
	method, path string
	query        url.Values
	contentType  string
	body         any
}

// do sends r and decodes the answer into into, unless that is nil.
func (c *Client) do(ctx context.Context, r request, into any) error {
	for attempt := 1; ; attempt++ {
		answer, err := c.send(ctx, r)
		var refused *StatusError
		if errors.As(err, &refused) && refused.Code == http.StatusTooManyRequests && attempt < throttledAttempts && sleep(ctx, refused.retryAfter) {
			continue
		}
		if err != nil || into == nil {
			return err
		}
		if err := json.Unmarshal(answer, into); err != nil {
			return fault.Errorf("reading the answer of %s%s: %w", c.server, r.path, err).Hintf("check that the address is that of a Kubernetes API server")
		}
		return nil
	}
}

func (c *Client) send(ctx context.Context, r request) ([]byte, error) {
	var body []byte
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, c.server+r.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = r.query.Encode()
	req.Header.Set("Accept", "application/json")
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	if c.token != nil {
		token, err := c.token(ctx)
		if err != nil {
			return nil, fmt.Errorf("getting a token for the cluster: %w", err)
		}
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer resp.Body.Close()
	c.reached.Store(true)
	noteWarnings(ctx, resp.Header)
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, c.unreachable(err)
	}
	if resp.StatusCode/100 == 2 {
		return answer, nil
	}
	refused := &StatusError{}
	if json.Unmarshal(answer, refused) != nil || refused.Message == "" {
		refused.Message = fmt.Sprintf("%s answered %s", c.server, resp.Status)
	}
	seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After")) // absent means the least
	refused.Code, refused.retryAfter = resp.StatusCode, time.Duration(min(max(seconds, 1), 10))*time.Second
	return nil, fault.Errorf("%w", refused).Hintf("%s", refused.remedy())
}

func (c *Client) unreachable(err error) error {
	var wrapper *url.Error
	if errors.As(err, &wrapper) {
		err = wrapper.Err
	}
	if c.reached.Load() {
		return fault.Errorf("%w at %s: %w", errLost, c.server, err).Hintf("try again, and check the cluster's health if it goes on")
	}
	return fault.Errorf("cannot reach the cluster at %s: %w", c.server, err).
		Hintf("check the cluster's address, CA and credentials, and that this machine may connect to it")
}
