locals {
  environments = ["staging", "production"]

  deployer_accounts = {
    for environment in local.environments : "deployer-${environment}" => {
      description   = "Service pipelines that deploy to ${environment}"
      impersonators = try(var.deployers[environment].impersonators, [])
    }
  }

  # IAM cannot narrow access to Kubernetes objects by cluster name, so these
  # roles hold in every cluster of the project. See the README.
  cluster_bindings = {
    for environment in local.environments : "deployer-${environment} clusters" => {
      service_account = "deployer-${environment}"
      role            = try(var.deployers[environment].rbac_only, false) ? "roles/container.clusterViewer" : "roles/container.developer"
    }
  }

  # For each deployer and group of services, the instances' names as services/* form them.
  instance_groups = {
    for pair in setproduct(keys(local.service_groups), local.environments) : "${pair[0]}-${pair[1]}" => {
      deployer  = "deployer-${pair[1]}"
      instances = formatlist("%s-${pair[1]}", local.service_groups[pair[0]])
    }
  }

  sql_bindings = {
    for name, group in local.instance_groups : "${group.deployer} ${name} sql" => {
      service_account = group.deployer

      # The smallest predefined role that can look an instance up.
      role = "roles/cloudsql.client"
      condition = {
        title = "instances of the ${name} group"
        expression = format("resource.service == 'sqladmin.googleapis.com' && (%s)", join(" || ", [
          for instance in group.instances :
          format("resource.name == '%[1]s' || resource.name == '%[1]s-replica'", "projects/${var.project_id}/instances/${instance}")
        ]))
      }
    }
  }

  password_bindings = {
    for name, group in local.instance_groups : "${group.deployer} ${name} password" => {
      service_account = group.deployer
      role            = "roles/secretmanager.secretAccessor"
      condition = {
        title = "database passwords of the ${name} group"

        # A secret's full name holds the project number, which only an API call could supply.
        expression = join(" || ", formatlist("resource.name.extract('/secrets/{secret}/versions/') == '%s-db-password'", group.instances))
      }
    }
  }
}
