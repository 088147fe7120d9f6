package ecs

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	autoscaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go"
)

// keepsCount tells whether the service stays at its live count. A declared 0
// is always sent, since it is the way to stop a service.
func (j job) keepsCount(ctx context.Context, d declaration, live *types.Service) bool {
	if d.keepCount || *d.desiredCount == live.DesiredCount || *d.desiredCount == 0 {
		return d.keepCount
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	out, err := j.api.client.DescribeScalableTargets(ctx, &autoscaling.DescribeScalableTargetsInput{
		ServiceNamespace: scaling.ServiceNamespaceEcs, ResourceIds: []string{"service/" + j.cluster.name() + "/" + j.name},
	})
	if err != nil {
		cause := "no answer"
		var answer smithy.APIError
		if errors.As(err, &answer) {
			cause = answer.ErrorCode() // the message may quote the session token
		}
		j.warn("cannot look for an autoscaler (%s), so desired_count may override one; allow application-autoscaling:DescribeScalableTargets, or set keep_desired_count", cause)
		return false
	}
	for _, target := range out.ScalableTargets {
		// A count below the minimum is not the autoscaler's: the service was stopped, say.
		if aws.ToInt32(target.MinCapacity) <= live.DesiredCount {
			j.warn("an autoscaler sets its count, which stays at %d and not desired_count's %d; keep_desired_count says so in the file", live.DesiredCount, *d.desiredCount)
			return true
		}
	}
	return false
}

func (j job) warn(format string, args ...any) {
	j.result.Warnings = append(j.result.Warnings, fmt.Sprintf(format, args...))
}
