package ecs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/awsconfig"
)

// The most that one call takes or gives.
const (
	describeLimit = 10
	listLimit     = 100
)

// readTimeout bounds a read, so that a connection that hangs costs one look and not the whole wait.
const readTimeout = time.Minute

// The statuses of a service that is being deleted, and that has been.
const (
	draining = "DRAINING"
	inactive = "INACTIVE"
)

// An api is ECS in one region.
type api struct {
	client   *operations
	interval time.Duration

	mu sync.Mutex
	// next is the round of polling that has yet to start, if any is wanted.
	next *round
}

// A describedService is what ECS said of a service. One that is absent or deleted is nil.
type describedService struct {
	service *types.Service
	err     error
}

// describe returns an entry for every name.
func (a *api) describe(ctx context.Context, c *cluster, names []string) map[string]describedService {
	seen := map[string]describedService{}
	var err error
	for batch := range slices.Chunk(names, describeLimit) {
		var out *sdk.DescribeServicesOutput
		if err == nil { // After an error, more calls would only add to the throttling.
			call, cancel := context.WithTimeout(ctx, readTimeout)
			out, err = a.client.DescribeServices(call, &sdk.DescribeServicesInput{Cluster: &c.id, Services: batch})
			cancel()
		}
		for _, name := range batch {
			if err != nil {
				seen[name] = describedService{err: explain("DescribeServices", c, err)}
			} else {
				seen[name] = pick(out, name)
			}
		}
	}
	return seen
}

func (a *api) describeOne(ctx context.Context, c *cluster, name string) (*types.Service, error) {
	seen := a.describe(ctx, c, []string{name})[name]
	return seen.service, seen.err
}

// pick takes a service for absent only when ECS says so.
func pick(out *sdk.DescribeServicesOutput, name string) describedService {
	absent := false
	for _, s := range out.Services {
		if aws.ToString(s.ServiceName) != name {
			continue
		}
		if aws.ToString(s.Status) != inactive {
			return describedService{service: &s}
		}
		absent = true
	}
	reason := "it is not in the answer"
	for _, f := range out.Failures {
		if lastPart(aws.ToString(f.Arn)) == name {
			reason = aws.ToString(f.Reason)
		}
	}
	if absent || reason == "MISSING" {
		return describedService{}
	}
	return describedService{err: fault.Errorf("ECS could not describe %s: %s", name, reason).Hintf("look at the service in the ECS console, then redeploy")}
}

// A serviceLister is the one operation as the SDK's paginator wants it.
type serviceLister awsconfig.Operation[sdk.ListServicesInput, sdk.ListServicesOutput, sdk.Options]

func (list serviceLister) ListServices(ctx context.Context, in *sdk.ListServicesInput, options ...func(*sdk.Options)) (*sdk.ListServicesOutput, error) {
	return list(ctx, in, options...)
}

// list returns the names of the cluster's services, in order.
func (a *api) list(ctx context.Context, c *cluster) ([]string, error) {
	var names []string
	pages := sdk.NewListServicesPaginator(serviceLister(a.client.ListServices), &sdk.ListServicesInput{Cluster: &c.id, MaxResults: aws.Int32(listLimit)})
	for pages.HasMorePages() {
		call, cancel := context.WithTimeout(ctx, readTimeout)
		page, err := pages.NextPage(call)
		cancel()
		if err != nil {
			return nil, explain("ListServices", c, err)
		}
		for _, id := range page.ServiceArns {
			names = append(names, lastPart(id))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// A lastingError is one that asking again will not cure.
type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

// explain gives an error of the SDK its remedy.
func explain(action string, c *cluster, err error) error {
	var answer smithy.APIError
	if !errors.As(err, &answer) {
		return fault.Errorf("cluster %s: %w", c.name(), err).Hintf("check the job's AWS credentials, and that it can reach ECS in that region; then redeploy")
	}
	code := answer.ErrorCode()
	failure := fault.Errorf("cluster %s: %s: %s: %s", c.name(), action, code, answer.ErrorMessage())
	switch code {
	case "InvalidSignatureException", "SignatureDoesNotMatch", "IncompleteSignatureException":
		// Their messages quote the request's headers, session token included.
		return lastingError{fault.Errorf("cluster %s: %s: %s", c.name(), action, code).Hintf("check the job's AWS credentials, and the runner's clock")}
	case "UnrecognizedClientException", "ExpiredTokenException", "InvalidIdentityToken", "AccessDenied":
		return lastingError{failure.Hintf("check the job's AWS credentials, and that they last as long as a deployment")}
	case "AccessDeniedException":
		return lastingError{failure.Hintf("allow the job's role ecs:%s, and any other action that the message names", action)}
	case "ClusterNotFoundException":
		return lastingError{failure.Hintf("check the cluster's name, the region and the account; tfrun does not create clusters")}
	case "ClientException", "InvalidParameterException":
		return failure.Hintf("correct the declaration, or create what it refers to; then redeploy")
	}
	return failure.Hintf("redeploy again")
}
