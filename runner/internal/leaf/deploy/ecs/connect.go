package ecs

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	autoscaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// connect follows the SDK's chain. The SDK can read only the process's
// environment, so what Env holds is passed as options, which outrank that.
func connect(s Settings) (*sdk.Client, error) {
	env := s.Env
	options := []func(*config.LoadOptions) error{
		config.WithRegion(cmp.Or(s.Region, env["AWS_REGION"], env["AWS_DEFAULT_REGION"])),
		config.WithSharedConfigProfile(cmp.Or(env["AWS_PROFILE"], env["AWS_DEFAULT_PROFILE"])),
		config.WithBaseEndpoint(env["AWS_ENDPOINT_URL"]),
		config.WithLogger(logging.Nop{}),
	}
	if file := env["AWS_CONFIG_FILE"]; file != "" {
		options = append(options, config.WithSharedConfigFiles([]string{file}))
	}
	if file := env["AWS_SHARED_CREDENTIALS_FILE"]; file != "" {
		options = append(options, config.WithSharedCredentialsFiles([]string{file}))
	}
	if strings.EqualFold(env["AWS_EC2_METADATA_DISABLED"], "true") {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	if attempts, err := strconv.Atoi(env["AWS_MAX_ATTEMPTS"]); err == nil {
		options = append(options, config.WithRetryMaxAttempts(attempts))
	}
	if file := env["AWS_CA_BUNDLE"]; file != "" {
		bundle, err := os.ReadFile(file)
		if err != nil {
			return nil, fault.Errorf("reading AWS_CA_BUNDLE: %w", err).Hintf("set it to the path of a PEM file")
		}
		options = append(options, config.WithCustomCABundle(bytes.NewReader(bundle)))
	}
	cfg, err := config.LoadDefaultConfig(context.Background(), options...)
	if err != nil {
		return nil, fault.Errorf("loading the AWS configuration: %w", err).Hintf("check the job's AWS_* variables, and the profile that they name")
	}
	if cfg.Region == "" {
		return nil, fault.Errorf("no AWS region is set").Hintf("add `region:` to the target, or set AWS_REGION")
	}

	id, secret, tokenFile := env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"], env["AWS_WEB_IDENTITY_TOKEN_FILE"]
	switch {
	case id != "" && secret != "":
		cfg.Credentials = credentials.NewStaticCredentialsProvider(id, secret, env["AWS_SESSION_TOKEN"])
	case tokenFile != "":
		exchange := sts.NewFromConfig(cfg, func(o *sts.Options) { o.BaseEndpoint = cmp.Or(optional(env["AWS_ENDPOINT_URL_STS"]), o.BaseEndpoint) })
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewWebIdentityRoleProvider(exchange, env["AWS_ROLE_ARN"], stscreds.IdentityTokenFile(tokenFile),
			func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = env["AWS_ROLE_SESSION_NAME"] }))
	}
	return sdk.NewFromConfig(cfg, func(o *sdk.Options) { o.BaseEndpoint = cmp.Or(optional(env["AWS_ENDPOINT_URL_ECS"]), o.BaseEndpoint) }), nil
}

// connectScaling reaches Application Auto Scaling as the ECS client reaches ECS.
func connectScaling(s Settings, ecs *sdk.Client) *autoscaling.Client {
	o := ecs.Options()
	endpoint := cmp.Or(optional(s.Env["AWS_ENDPOINT_URL_APPLICATION_AUTO_SCALING"]), optional(s.Env["AWS_ENDPOINT_URL"]), o.BaseEndpoint)
	return autoscaling.New(autoscaling.Options{
		Region: o.Region, Credentials: o.Credentials, HTTPClient: o.HTTPClient, Logger: o.Logger, RetryMaxAttempts: o.RetryMaxAttempts, BaseEndpoint: endpoint,
	})
}
