# What tfrun's accounts may do in the state bucket.

# IAM conditions have no regular expressions, and at most 12 of &&, || and ! each.
locals {
  long_lived_workspaces = ["project", "production", "staging"]

  # A state's object, in characters that are safe inside a CEL string.
  state_name = "^([\\w.-]+/)*[\\w.-]+\\.tfstate$"

  objects_root    = "projects/_/buckets/${var.state_bucket}/objects/"
  records_root    = "${local.objects_root}tfrun/"
  outside_records = "!resource.name.startsWith('${local.records_root}')"

  # What follows the first /review- in an object's name.
  review_tail = "resource.name.extract('/review-{tail}')"

  state_of = merge(
    {
      for workspace in local.long_lived_workspaces : workspace =>
      "${local.outside_records} && (resource.name.endsWith('/${workspace}.tfstate') || resource.name.endsWith('/${workspace}.tflock'))"
    },
    {
      review = join(" && ", [
        local.outside_records,
        "(${local.review_tail}.endsWith('.tfstate') || ${local.review_tail}.endsWith('.tflock'))",

        # No slash in the tail, or services/review-app/production.tfstate would
        # pass. The first test misses a slash at the very start.
        "resource.name.extract('/review-{folder}/') == ''",
        "!${local.review_tail}.startsWith('/')",
      ])
    },
  )

  records_of = {
    for workspace in keys(local.state_of) : workspace => join(" && ", concat(
      ["resource.name.startsWith('${local.records_root}${workspace == "review" ? "review-" : "${workspace}/"}')"],

      # tfrun refuses a stack under tfrun/, but the fence does not count on that.
      [for other in local.long_lived_workspaces : "resource.name.extract('/${other}.tf{kind}') == ''" if other != workspace],
    ))
  }

  # Only history entries end like this. The folder's name would not tell them
  # from the records of a stack called history.
  is_history = "(resource.name.endsWith('.1.json') || resource.name.endsWith('.2.json'))"

  # Listing is checked on the bucket, so no condition can narrow it.
  list_grants = {
    for id in keys(local.identities) : "${id} list" => { account = id, role = "roles/storage.legacyBucketReader", condition = null }
  }

  workspace_grants = merge(flatten([
    for id, identity in local.identities : [
      for workspace in identity.workspaces : {
        "${id} ${workspace} state" = {
          account   = id
          role      = identity.writes ? "roles/storage.objectUser" : "roles/storage.objectViewer"
          condition = local.state_of[workspace]
        }

        # A writer must not delete history. A reader must not see a saved plan,
        # which can hold protected variables that the state does not.
        "${id} ${workspace} records" = {
          account   = id
          role      = identity.writes ? "roles/storage.objectUser" : "roles/storage.objectViewer"
          condition = "${local.records_of[workspace]} && !${identity.writes ? local.is_history : "resource.name.endsWith('/tfplan.zip')"}"
        }
      }
    ]
  ])...)

  history_grants = merge([
    for id, identity in local.identities : {
      for verb, role in { read = "roles/storage.objectViewer", add = "roles/storage.objectCreator" } :
      "${id} ${verb} history" => { account = id, role = role, condition = "${local.records_of[one(identity.workspaces)]} && ${local.is_history}" }
    } if identity.writes
  ]...)

  # One term covers a state and its lock, and 13 terms fit in a condition.
  existing_state_grants = merge([
    for id, identity in local.identities : {
      for index, states in chunklist([for state, owner in var.existing_states : state if contains(identity.workspaces, owner)], 13) :
      "${id} existing states ${index + 1}" => {
        account   = id
        role      = identity.writes ? "roles/storage.objectUser" : "roles/storage.objectViewer"
        condition = join(" || ", [for state in states : "resource.name.startsWith('${local.objects_root}${trimsuffix(state, ".tfstate")}.tf')"])
      }
    }
  ]...)

  states_shared_with = {
    for id, identity in local.identities : id => [
      for state, readers in var.shared_states : state if length(setintersection(readers, identity.workspaces)) > 0
    ]
  }

  shared_state_grants = {
    for id, states in local.states_shared_with : "${id} shared states" => {
      account   = id
      role      = "roles/storage.objectViewer"
      condition = join(" || ", [for state in states : "resource.name == '${local.objects_root}${state}'"])
    } if length(states) > 0
  }

  # A merge request's plan adds what it showed, and can replace nothing.
  preview_grants = {
    for workspace in local.long_lived_workspaces : "tfrun-${workspace}-read previews" => {
      account   = "tfrun-${workspace}-read"
      role      = "roles/storage.objectCreator"
      condition = "resource.name.startsWith('${local.records_root}${workspace}/previews/') && resource.name.endsWith('/preview.json')"
    }
  }

  # The promotion gate asks which commits staging has run.
  promotion_grants = {
    for id in ["tfrun-production", "tfrun-production-read"] : "${id} promotion" => {
      account   = id
      role      = "roles/storage.objectViewer"
      condition = join(" || ", [for folder in ["units", "synced"] : "resource.name.startsWith('${local.records_root}staging/${folder}/')"])
    }
  }

  default_holds_state = anytrue([for state in keys(var.existing_states) : basename(state) == "default.tfstate"])

  # A plain init creates an empty default.tfstate if there is none. All writers
  # share it, so none may replace or delete it. A condition has no room to list
  # exceptions, so one real state in default ends the sharing under every prefix.
  default_grants = merge([
    for id, identity in local.identities : {
      for name, grant in {
        "read default state"   = { role = "roles/storage.objectViewer", object = "default.tfstate" }
        "create default state" = { role = "roles/storage.objectCreator", object = "default.tfstate" }
        "default lock"         = { role = "roles/storage.objectUser", object = "default.tflock" }
      } :
      "${id} ${name}" => { account = id, role = grant.role, condition = "${local.outside_records} && resource.name.endsWith('/${grant.object}')" }
    } if identity.writes && !local.default_holds_state
  ]...)

  settings_grants = {
    for id, identity in local.identities : "${id} settings" => {
      account   = id
      role      = local.role[identity.writes ? "tfrunBucketAdmin" : "tfrunBucketViewer"]
      condition = null
    } if contains(identity.workspaces, "project")
  }
}

resource "google_storage_bucket_iam_member" "state" {
  for_each = merge(
    local.list_grants, local.workspace_grants, local.existing_state_grants, local.shared_state_grants,
    local.preview_grants, local.promotion_grants, local.default_grants, local.settings_grants,
  )

  bucket = google_storage_bucket.state.name
  role   = each.value.role
  member = "serviceAccount:${each.value.account}@${var.project_id}.iam.gserviceaccount.com"

  dynamic "condition" {
    for_each = each.value.condition[*]

    content {
      title      = each.key
      expression = condition.value
    }
  }

  # A new condition replaces the binding, which may be one that this very apply needs.
  lifecycle {
    create_before_destroy = true
  }

  depends_on = [module.iam, google_storage_bucket_iam_member.history]
}

# Apart from the others so that it is granted first: an account that cannot add
# to the history cannot apply, not even to mend its own bindings.
resource "google_storage_bucket_iam_member" "history" {
  for_each = local.history_grants

  bucket = google_storage_bucket.state.name
  role   = each.value.role
  member = "serviceAccount:${each.value.account}@${var.project_id}.iam.gserviceaccount.com"

  condition {
    title      = each.key
    expression = each.value.condition
  }

  depends_on = [module.iam]
}
