# What tfrun's accounts may do outside the bucket. A new kind of resource in a
# stack needs its permissions here, applied first.

locals {
  # The predefined roles grant too much: cloudsql.viewer can export a database,
  # and secretmanager.admin can hand a secret to anyone.
  custom_roles = {
    tfrunServiceViewer = {
      description = "Refresh services/*: settings, but no data"
      permissions = [
        "cloudsql.databases.get",
        "cloudsql.instances.get",
        "cloudsql.users.list",
        "compute.addresses.get",
        "compute.forwardingRules.get",
        "compute.globalAddresses.get",
        "compute.instanceGroupManagers.get",
        "compute.instanceGroupManagers.list",
        "compute.networks.get",
        "compute.routers.get",
        "compute.subnetworks.get",
        "container.clusters.get",
        "container.operations.get",
        "resourcemanager.projects.get",
        "secretmanager.secrets.get",
        "secretmanager.versions.get",
        "servicenetworking.services.get",
      ]
    }
    tfrunServiceCreator = {
      description = "Create what IAM checks before it has a name"
      permissions = ["container.clusters.create", "secretmanager.secrets.create"]
    }
    tfrunServiceOwner = {
      description = "Change the cluster, database and password of a workspace"
      permissions = [
        "cloudsql.databases.create",
        "cloudsql.databases.delete",
        "cloudsql.databases.update",
        "cloudsql.instances.create",
        "cloudsql.instances.delete",
        "cloudsql.instances.update",
        "cloudsql.users.create",
        "cloudsql.users.delete",
        "cloudsql.users.update",
        "container.clusters.delete",
        "container.clusters.update",
        "secretmanager.secrets.delete",
        "secretmanager.secrets.update",
        "secretmanager.versions.access",
        "secretmanager.versions.add",
        "secretmanager.versions.enable",
      ]
    }
    tfrunBucketViewer = {
      description = "Refresh the state bucket and its bindings"
      permissions = ["storage.buckets.get", "storage.buckets.getIamPolicy"]
    }
    tfrunBucketAdmin = {
      description = "Change the state bucket and its bindings, but not delete it"
      permissions = ["storage.buckets.get", "storage.buckets.getIamPolicy", "storage.buckets.setIamPolicy", "storage.buckets.update"]
    }
  }

  role = { for id in keys(local.custom_roles) : id => "projects/${var.project_id}/roles/${id}" }

  project_admin_roles = [
    "roles/iam.roleAdmin",
    "roles/iam.serviceAccountAdmin",
    "roles/iam.workloadIdentityPoolAdmin",
    "roles/resourcemanager.projectIamAdmin",
    "roles/serviceusage.serviceUsageAdmin",
  ]

  project_viewer_roles = [
    "roles/iam.roleViewer", # also reads the project's bindings
    "roles/iam.serviceAccountViewer",
    "roles/iam.workloadIdentityPoolViewer",
    "roles/serviceusage.serviceUsageViewer",
  ]

  # Conditions cannot name a network, subnet, router or address. See docs/reference/identities.md.
  service_remover_roles = [local.role.tfrunServiceViewer, "roles/compute.networkAdmin"]
  service_writer_roles  = concat(local.service_remover_roles, [local.role.tfrunServiceCreator])

  project_wide_roles = {
    tfrun-project         = local.project_admin_roles
    tfrun-production      = local.service_writer_roles
    tfrun-staging         = local.service_writer_roles
    tfrun-review          = local.service_writer_roles
    tfrun-gc              = local.service_remover_roles
    tfrun-project-read    = local.project_viewer_roles
    tfrun-production-read = [local.role.tfrunServiceViewer]
    tfrun-staging-read    = [local.role.tfrunServiceViewer]
    tfrun-drift           = concat(local.project_viewer_roles, [local.role.tfrunServiceViewer])
  }

  project_wide_bindings = merge([
    for id, roles in local.project_wide_roles : {
      for role in roles : "${id} ${basename(role)}" => { service_account = id, role = role }
    }
  ]...)

  # Four services fit in one condition's 12 operators. A group goes by its first.
  service_groups = { for group in chunklist(sort(var.services), 4) : group[0] => group }

  # For each account and group of services, how the names of its resources start.
  fences = flatten([
    for id, identity in local.identities : [
      for group, services in local.service_groups : {
        account = id
        writes  = identity.writes
        group   = group
        prefixes = [
          for pair in setproduct(services, identity.workspaces) :
          pair[1] == "review" ? "${pair[0]}-review-" : "${pair[0]}-${pair[1]}" if pair[1] != "project"
        ]
      }
    ] if identity.workspaces != ["project"]
  ])

  # The start of a secret's name is tested apart. extract() stops at the first
  # -db-password, which can be part of a review's name.
  is_password = [
    for fence in local.fences : format(
      "resource.name.extract('/secrets/{name}-db-password') != '' && (%s)",
      join(" || ", formatlist("resource.name.extract('/secrets/{name}').startsWith('%s')", fence.prefixes)),
    )
  ]

  owner_bindings = {
    for index, fence in local.fences : "${fence.account} ${fence.group} resources" => {
      service_account = fence.account
      role            = local.role.tfrunServiceOwner
      condition = {
        title = "resources of the ${fence.group} group"
        expression = join(" || ", concat(
          formatlist("resource.name.extract('/clusters/{name}').startsWith('%s')", fence.prefixes),
          formatlist("resource.name.extract('/instances/{name}').startsWith('%s')", fence.prefixes),
          ["(${local.is_password[index]})"],
        ))
      }
    } if fence.writes
  }

  # A refresh reads the password. So can whoever reads the state.
  password_reader_bindings = {
    for index, fence in local.fences : "${fence.account} ${fence.group} password" => {
      service_account = fence.account
      role            = "roles/secretmanager.secretAccessor"
      condition       = { title = "database passwords of the ${fence.group} group", expression = local.is_password[index] }
    } if !fence.writes
  }

  # tfrun-gc only removes clusters, so it needs no node account.
  act_as_bindings = {
    for id, nodes in {
      tfrun-production = "gke-nodes-production"
      tfrun-staging    = "gke-nodes-nonproduction"
      tfrun-review     = "gke-nodes-nonproduction"
    } :
    "${id} acts as ${nodes}" => { on = nodes, role = "roles/iam.serviceAccountUser", service_account = id }
  }
}
