package ecs

import (
	"cmp"

	autoscaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecs"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/awsconfig"
)

// operations are those of the SDK's that tfrun calls. Keeping a client in a struct
// would make the linker keep all of its others too, which take megabytes.
type operations struct {
	CreateService              awsconfig.Operation[sdk.CreateServiceInput, sdk.CreateServiceOutput, sdk.Options]
	UpdateService              awsconfig.Operation[sdk.UpdateServiceInput, sdk.UpdateServiceOutput, sdk.Options]
	DeleteService              awsconfig.Operation[sdk.DeleteServiceInput, sdk.DeleteServiceOutput, sdk.Options]
	ListServices               awsconfig.Operation[sdk.ListServicesInput, sdk.ListServicesOutput, sdk.Options]
	DescribeServices           awsconfig.Operation[sdk.DescribeServicesInput, sdk.DescribeServicesOutput, sdk.Options]
	DescribeServiceDeployments awsconfig.Operation[sdk.DescribeServiceDeploymentsInput, sdk.DescribeServiceDeploymentsOutput, sdk.Options]
	DescribeTaskDefinition     awsconfig.Operation[sdk.DescribeTaskDefinitionInput, sdk.DescribeTaskDefinitionOutput, sdk.Options]
	ListTasks                  awsconfig.Operation[sdk.ListTasksInput, sdk.ListTasksOutput, sdk.Options]
	DescribeTasks              awsconfig.Operation[sdk.DescribeTasksInput, sdk.DescribeTasksOutput, sdk.Options]
	DescribeScalableTargets    awsconfig.Operation[autoscaling.DescribeScalableTargetsInput, autoscaling.DescribeScalableTargetsOutput, autoscaling.Options]
}

func connect(s Settings) (*operations, error) {
	identity := awsconfig.FromEnv(s.Env)
	identity.Region = cmp.Or(s.Region, identity.Region)
	cfg, err := identity.Load()
	if err != nil {
		return nil, err
	}
	if cfg.Region == "" {
		return nil, fault.Errorf("no AWS region is set").Hintf("add `region:` to the target, or set AWS_REGION")
	}
	client := sdk.NewFromConfig(cfg, func(o *sdk.Options) { o.BaseEndpoint = cmp.Or(optional(s.Env["AWS_ENDPOINT_URL_ECS"]), o.BaseEndpoint) })
	return &operations{
		CreateService: client.CreateService, UpdateService: client.UpdateService, DeleteService: client.DeleteService,
		ListServices: client.ListServices, DescribeServices: client.DescribeServices, DescribeServiceDeployments: client.DescribeServiceDeployments,
		DescribeTaskDefinition: client.DescribeTaskDefinition, ListTasks: client.ListTasks, DescribeTasks: client.DescribeTasks,
		DescribeScalableTargets: connectScaling(s, client).DescribeScalableTargets,
	}, nil
}

// connectScaling reaches Application Auto Scaling as the ECS client reaches ECS.
func connectScaling(s Settings, ecs *sdk.Client) *autoscaling.Client {
	o := ecs.Options()
	endpoint := cmp.Or(optional(s.Env["AWS_ENDPOINT_URL_APPLICATION_AUTO_SCALING"]), optional(s.Env["AWS_ENDPOINT_URL"]), o.BaseEndpoint)
	return autoscaling.New(autoscaling.Options{
		Region: o.Region, Credentials: o.Credentials, HTTPClient: o.HTTPClient, Logger: o.Logger, RetryMaxAttempts: o.RetryMaxAttempts, BaseEndpoint: endpoint,
	})
}
