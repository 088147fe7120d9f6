variable "project_id" {
  description = "Project that every workspace shares."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{4,28}[a-z0-9]$", var.project_id))
    error_message = "A project ID has 6 to 30 characters of a-z, 0-9 and -, starts with a letter and does not end in a dash."
  }
}

variable "services" {
  description = "Stacks under services/ whose clusters and databases tfrun may manage, and whose databases the deployers may use."
  type        = set(string)
  default     = ["comments"]
  nullable    = false

  validation {
    condition     = alltrue([for service in var.services : can(regex("^[a-z][a-z0-9-]*$", service))])
    error_message = "Name each service as its folder under services/, in a-z, 0-9 and -."
  }

  validation {
    condition     = length(var.services) <= 36
    error_message = "Every four services take 11 conditional bindings, and Google advises at most 100 in a project, so 36 services fit. Give the others a project of their own."
  }

  validation {
    condition = !anytrue([
      for pair in setproduct(var.services, var.services) :
      anytrue([for workspace in ["production", "staging", "review"] : startswith(pair[0], "${pair[1]}-${workspace}")])
    ])
    error_message = "Access goes by names that start with <service>-<workspace>, so a service such as shop-review would fall to the reviews of shop. Rename it."
  }
}

variable "deployers" {
  description = "By environment: who may impersonate its deployer, and whether Kubernetes RBAC alone decides what the deployer may do in a cluster."
  type = map(object({
    impersonators = optional(set(string), [])
    rbac_only     = optional(bool, false)
  }))
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for environment in keys(var.deployers) : contains(local.environments, environment)])
    error_message = "The keys of deployers must be staging or production."
  }
}

variable "state_bucket" {
  description = "Name of the bucket for state, saved plans and tfrun's records, as in tfrun.yaml."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]$", var.state_bucket))
    error_message = "Give the bucket's name without gs://: 3 to 63 characters of a-z, 0-9, -, _ and ., with a letter or digit at each end."
  }

  validation {
    condition     = !startswith(var.state_bucket, "review-")
    error_message = "The bucket's IAM conditions take the first /review- in an object's full name for its workspace. Choose a name that does not start with review-."
  }
}

variable "state_bucket_location" {
  description = "Where to create the state bucket. A bucket that exists stays where it is."
  type        = string
  default     = "EU"
  nullable    = false

  validation {
    condition     = can(regex("^[A-Za-z][A-Za-z0-9-]+$", var.state_bucket_location))
    error_message = "Give a Cloud Storage location, such as EU, EUR4 or europe-west1."
  }
}

variable "adopt_state_bucket" {
  description = "Set to the name in state_bucket to import that bucket instead of creating it. tfrun bootstrap does."
  type        = string
  default     = null

  validation {
    condition     = var.adopt_state_bucket == null || var.adopt_state_bucket == var.state_bucket
    error_message = "The bucket to adopt is not state_bucket. Give terraform.tfvars and tfrun.yaml the same bucket."
  }
}

variable "saved_plan_days" {
  description = "Days after which the bucket deletes a saved plan."
  type        = number
  default     = 30
  nullable    = false

  validation {
    condition     = var.saved_plan_days >= 1 && floor(var.saved_plan_days) == var.saved_plan_days
    error_message = "Give a whole number of days, at least 1."
  }
}

variable "soft_delete_days" {
  description = "Days for which a deleted version of any object can be restored, and cannot be purged. With null the bucket keeps its setting, which for a new one is 7."
  type        = number
  default     = null

  validation {
    condition     = var.soft_delete_days == null ? true : contains(concat([0], range(7, 91)), var.soft_delete_days)
    error_message = "Give a whole number of days from 7 to 90, or 0 to turn soft delete off."
  }
}

variable "existing_states" {
  description = "States that are not named after their workspace, such as envs/prod/default.tfstate, and the workspace that owns each."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for state in keys(var.existing_states) : can(regex(local.state_name, state)) && !startswith(state, "tfrun/")])
    error_message = "Name each state as its object in the bucket, such as envs/prod/default.tfstate: in letters, digits and . _ / -, and not under tfrun/."
  }

  validation {
    condition     = alltrue([for owner in var.existing_states : contains(local.long_lived_workspaces, owner)])
    error_message = "The owner of a state must be project, production or staging."
  }

  validation {
    condition = alltrue([
      for state, owner in var.existing_states :
      basename(state) == "${owner}.tfstate" || !can(regex("^(project|production|staging|review-.*)\\.tfstate$", basename(state)))
    ])
    error_message = "A state called project, production, staging or review-* is open to that workspace's accounts under every prefix, so it cannot have another owner. Move it to a Terraform workspace of another name."
  }

  validation {
    condition     = length(var.existing_states) <= 100
    error_message = "At most 100 states fit in IAM's limits on bindings. Move the others to Terraform workspaces named after their owners."
  }
}

variable "shared_states" {
  description = "States that stacks read through terraform_remote_state, and the workspaces whose accounts may read each. A reader sees the whole state, not only its outputs."
  type        = map(set(string))
  default     = { "global/project/project.tfstate" = ["production", "staging", "review"] }
  nullable    = false

  validation {
    condition     = alltrue([for state in keys(var.shared_states) : can(regex(local.state_name, state)) && !startswith(state, "tfrun/")])
    error_message = "Name each state as its object in the bucket, such as global/dns/project.tfstate: in letters, digits and . _ / -, and not under tfrun/."
  }

  validation {
    condition     = alltrue([for readers in var.shared_states : length(setsubtract(readers, concat(local.long_lived_workspaces, ["review"]))) == 0])
    error_message = "The readers of a state must be among project, production, staging and review."
  }

  validation {
    condition     = length(var.shared_states) <= 13
    error_message = "At most 13 states fit in one IAM condition. Gather the outputs that others need in fewer stacks."
  }
}

variable "gitlab_url" {
  description = "Address of the GitLab instance, as in CI_SERVER_URL."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^https://[a-z0-9.-]+(:[0-9]+)?(/[\\w.-]+)*$", var.gitlab_url))
    error_message = "Give an https address in lower case with no slash at the end, such as https://gitlab.com."
  }
}

variable "gitlab_project_id" {
  description = "Numeric ID of the GitLab project that holds this repository, as in CI_PROJECT_ID. A path could pass to another owner."
  type        = number
  nullable    = false

  validation {
    condition     = can(regex("^[0-9]+$", var.gitlab_project_id))
    error_message = "Give the project's ID, a whole number shown under Settings > General."
  }
}

variable "production_branch" {
  description = "Protected branch that owns the project and production workspaces."
  type        = string
  default     = "master"
  nullable    = false

  validation {
    condition     = can(regex(local.branch_name, var.production_branch))
    error_message = "Name one branch, in at most 100 letters, digits and . _ / -."
  }
}

variable "staging_branch" {
  description = "Protected branch that owns the staging workspace."
  type        = string
  default     = "staging"
  nullable    = false

  validation {
    condition     = can(regex(local.branch_name, var.staging_branch))
    error_message = "Name one branch, in at most 100 letters, digits and . _ / -."
  }

  validation {
    condition     = var.staging_branch != var.production_branch
    error_message = "Staging and production need a branch each."
  }
}
