// Package awsconfig signs in to AWS as its SDK would, from an environment that need not be this process's.
package awsconfig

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
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"gitlab.com/tfrun/tfrun/internal/fault"
)

// Settings say who to be. They are comparable, so that equal ones can share a connection.
type Settings struct {
	Region, Profile string
	// ConfigFiles and CredentialsFiles have commas between their paths.
	ConfigFiles, CredentialsFiles string
	Endpoint, STSEndpoint         string
	CABundle, MaxAttempts         string
	NoMetadata                    bool

	KeyID, Secret, SessionToken string
	// WebIdentity is the role that the token in TokenFile is exchanged for.
	WebIdentity Role
	TokenFile   string
	// Assume is a further role, assumed with the credentials above.
	Assume Role
}

// A Role is one to assume. The zero value is none.
type Role struct{ ARN, SessionName, ExternalID string }

// FromEnv reads the SDK's variables.
func FromEnv(env map[string]string) Settings {
	return Settings{
		Region: cmp.Or(env["AWS_REGION"], env["AWS_DEFAULT_REGION"]), Profile: cmp.Or(env["AWS_PROFILE"], env["AWS_DEFAULT_PROFILE"]),
		ConfigFiles: env["AWS_CONFIG_FILE"], CredentialsFiles: env["AWS_SHARED_CREDENTIALS_FILE"],
		Endpoint: env["AWS_ENDPOINT_URL"], STSEndpoint: env["AWS_ENDPOINT_URL_STS"],
		CABundle: env["AWS_CA_BUNDLE"], MaxAttempts: env["AWS_MAX_ATTEMPTS"], NoMetadata: strings.EqualFold(env["AWS_EC2_METADATA_DISABLED"], "true"),
		KeyID: env["AWS_ACCESS_KEY_ID"], Secret: env["AWS_SECRET_ACCESS_KEY"], SessionToken: env["AWS_SESSION_TOKEN"],
		WebIdentity: Role{ARN: env["AWS_ROLE_ARN"], SessionName: env["AWS_ROLE_SESSION_NAME"]}, TokenFile: env["AWS_WEB_IDENTITY_TOKEN_FILE"],
	}
}

// Load follows the SDK's chain. The SDK can read only the process's
// environment, so the settings are passed as options, which outrank that.
func (s Settings) Load() (aws.Config, error) {
	options, err := s.options()
	if err != nil {
		return aws.Config{}, err
	}
	cfg, err := config.LoadDefaultConfig(context.Background(), options...)
	if err != nil {
		return aws.Config{}, fault.Errorf("loading the AWS configuration: %w", err).Hintf("check the job's AWS_* variables, and the profile that they name")
	}
	switch {
	case s.KeyID != "" && s.Secret != "":
		cfg.Credentials = credentials.NewStaticCredentialsProvider(s.KeyID, s.Secret, s.SessionToken)
	case s.TokenFile != "":
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewWebIdentityRoleProvider(s.sts(cfg), s.WebIdentity.ARN, stscreds.IdentityTokenFile(s.TokenFile),
			func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = s.WebIdentity.SessionName }))
	}
	if s.Assume.ARN != "" {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(s.sts(cfg), s.Assume.ARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.ExternalID = s.Assume.SessionName, Optional(s.Assume.ExternalID)
		}))
	}
	return cfg, nil
}

func (s Settings) options() ([]func(*config.LoadOptions) error, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile), config.WithBaseEndpoint(s.Endpoint), config.WithLogger(logging.Nop{}),
	}
	if s.ConfigFiles != "" {
		options = append(options, config.WithSharedConfigFiles(paths(s.ConfigFiles)))
	}
	if s.CredentialsFiles != "" {
		options = append(options, config.WithSharedCredentialsFiles(paths(s.CredentialsFiles)))
	}
	if s.NoMetadata {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	if attempts, err := strconv.Atoi(s.MaxAttempts); err == nil {
		options = append(options, config.WithRetryMaxAttempts(attempts))
	}
	if s.CABundle != "" {
		bundle, err := os.ReadFile(s.CABundle)
		if err != nil {
			return nil, fault.Errorf("reading AWS_CA_BUNDLE: %w", err).Hintf("set it to the path of a PEM file")
		}
		options = append(options, config.WithCustomCABundle(bytes.NewReader(bundle)))
	}
	return options, nil
}

// paths expands ~, as Terraform does.
func paths(list string) []string {
	home, _ := os.UserHomeDir() // with none, the file is not found
	names := strings.Split(list, ",")
	for i, name := range names {
		if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
			names[i] = home + "/" + rest
		}
	}
	return names
}

func (s Settings) sts(cfg aws.Config) *sts.Client {
	return sts.NewFromConfig(cfg, func(o *sts.Options) {
		o.Region = cmp.Or(o.Region, AnyRegion)
		o.BaseEndpoint = cmp.Or(Optional(s.STSEndpoint), o.BaseEndpoint)
	})
}

// AnyRegion is for a request that any region can answer.
const AnyRegion = "us-east-1"

// Optional returns nil for "", as the SDK wants for a setting that is not given.
func Optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// An Operation is one method of a client of the SDK.
type Operation[In, Out, Options any] func(context.Context, *In, ...func(*Options)) (*Out, error)
