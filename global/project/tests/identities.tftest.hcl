mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      name   = "projects/acme-platform/serviceAccounts/mocked@acme-platform.iam.gserviceaccount.com"
      member = "serviceAccount:mocked@acme-platform.iam.gserviceaccount.com"
    }
  }

  mock_resource "google_iam_workload_identity_pool" {
    defaults = { name = "projects/1/locations/global/workloadIdentityPools/tfrun" }
  }
}

variables {
  project_id        = "acme-platform"
  services          = ["comments"]
  state_bucket      = "acme-tfstate"
  gitlab_url        = "https://gitlab.example.com"
  gitlab_project_id = 42
  production_branch = "main"
  staging_branch    = "next"
}

run "keeps_state_private_and_expires_only_plans" {
  command = plan

  assert {
    condition = alltrue([
      google_storage_bucket.state.versioning[0].enabled,
      google_storage_bucket.state.uniform_bucket_level_access,
      google_storage_bucket.state.public_access_prevention == "enforced",
    ])
    error_message = "The bucket must be versioned and private."
  }

  assert {
    condition = [
      for rule in google_storage_bucket.state.lifecycle_rule :
      "${one(rule.action).type} ${one(rule.condition).with_state} ${join(",", coalesce(one(rule.condition).matches_prefix, []))}*${join(",", coalesce(one(rule.condition).matches_suffix, []))}"
    ] == ["Delete ANY tfrun/*/tfplan.zip", "Delete ANY tfrun/*/preview.json", "Delete ARCHIVED *.tflock", "Delete ARCHIVED tfrun/*"]
    error_message = "Only saved plans, previews, released locks and old versions of records may expire."
  }
}

run "sets_soft_delete" {
  command = plan

  variables {
    soft_delete_days = 30
  }

  assert {
    condition     = google_storage_bucket.state.soft_delete_policy[0].retention_duration_seconds == 2592000
    error_message = "The bucket must keep deleted versions for the days given."
  }
}

run "tells_pipelines_apart" {
  command = plan

  assert {
    condition = split(" : ", google_iam_workload_identity_pool_provider.gitlab.attribute_mapping["attribute.pipeline"]) == tolist([
      "(assertion.pipeline_source in ['push', 'web'] && assertion.ref_protected == 'true' && assertion.ref == 'main') ? 'production'",
      "(assertion.pipeline_source in ['push', 'web'] && assertion.ref_protected == 'true' && assertion.ref == 'next') ? 'staging'",
      "(assertion.pipeline_source == 'merge_request_event' && assertion.ref_protected == 'true' && assertion.ref == 'next') ? 'promotion'",
      "(assertion.pipeline_source == 'merge_request_event' || (assertion.pipeline_source in ['push', 'web'] && !(assertion.ref in ['main', 'next']))) ? 'feature'",
      "(assertion.pipeline_source == 'schedule' && assertion.ref_protected == 'true' && assertion.ref in ['main', 'next'] && has(assertion.environment) && assertion.environment == 'tfrun/drift') ? 'drift'",
      "(assertion.pipeline_source == 'schedule' && assertion.ref_protected == 'true' && assertion.ref in ['main', 'next'] && has(assertion.environment) && assertion.environment == 'tfrun/gc') ? 'gc'",
      "'none'",
    ])
    error_message = "Each kind of pipeline must be held to its source, branch and protection."
  }

  assert {
    condition = split(" && ", google_iam_workload_identity_pool_provider.gitlab.attribute_condition) == tolist([
      "assertion.project_id == '42'",
      "(has(assertion.job_project_id) ? assertion.job_project_id == '42' : !(assertion.pipeline_source == 'merge_request_event'))",
      "(!has(assertion.source_project_id) || assertion.source_project_id == '42')",
      "assertion.ref_type == 'branch'",
      "attribute.pipeline != 'none'",
    ])
    error_message = "Other projects, forks and tags must be refused."
  }

  assert {
    condition     = google_iam_workload_identity_pool_provider.gitlab.oidc[0].allowed_audiences == tolist(["https://gitlab.example.com/tfrun"])
    error_message = "Only a token made for tfrun may be accepted."
  }
}

run "fences_the_bucket" {
  command = plan

  assert {
    condition = alltrue([
      for grant in google_storage_bucket_iam_member.state :
      length(grant.condition) == 1 if startswith(grant.role, "roles/storage.object")
    ])
    error_message = "No account may reach every object."
  }

  assert {
    condition = toset([
      for grant in google_storage_bucket_iam_member.state : grant.role
      if can(regex("-(read|drift)@", grant.member)) && !can(regex("^resource.name.startsWith\\('[^']*/tfrun/[a-z]+/previews/'\\) && [^|]*$", grant.condition[0].expression))
    ]) == toset(["roles/storage.legacyBucketReader", "roles/storage.objectViewer", "projects/acme-platform/roles/tfrunBucketViewer"])
    error_message = "A reader must write nothing but previews."
  }

  assert {
    condition = [
      for grant in google_storage_bucket_iam_member.state :
      "${grant.role} ${replace(replace(grant.condition[0].expression, "resource.name.", ""), "projects/_/buckets/acme-tfstate/objects/", "")}"
      if startswith(grant.member, "serviceAccount:tfrun-production@") && can(regex("tfrun/staging", grant.condition[0].expression))
    ] == ["roles/storage.objectViewer startsWith('tfrun/staging/units/') || startsWith('tfrun/staging/synced/')"]
    error_message = "Production may read which commits staging has run, and nothing else of it."
  }

  assert {
    condition     = length([for grant in google_storage_bucket_iam_member.state : grant if grant.role == "roles/storage.legacyBucketReader"]) == 9
    error_message = "Every account must be able to list the bucket."
  }

  assert {
    condition = alltrue([
      for account in ["review", "gc"] : toset([
        for grant in google_storage_bucket_iam_member.state :
        replace(replace(grant.condition[0].expression, "resource.name.", ""), "projects/_/buckets/acme-tfstate/objects/", "")
        if grant.role == "roles/storage.objectUser" && startswith(grant.member, "serviceAccount:tfrun-${account}@")
        ]) == toset([
        "!startsWith('tfrun/') && (extract('/review-{tail}').endsWith('.tfstate') || extract('/review-{tail}').endsWith('.tflock')) && extract('/review-{folder}/') == '' && !extract('/review-{tail}').startsWith('/')",
        "startsWith('tfrun/review-') && extract('/project.tf{kind}') == '' && extract('/production.tf{kind}') == '' && extract('/staging.tf{kind}') == '' && !(endsWith('.1.json') || endsWith('.2.json'))",
        "!startsWith('tfrun/') && endsWith('/default.tflock')",
      ])
    ])
    error_message = "Reviews and gc may replace only review state, review records other than history, and the default lock."
  }

  assert {
    condition = toset([
      for grant in google_storage_bucket_iam_member.state :
      replace(replace(grant.condition[0].expression, "resource.name.", ""), "projects/_/buckets/acme-tfstate/objects/", "")
      if length(grant.condition) > 0 && startswith(grant.member, "serviceAccount:tfrun-staging-read@")
      ]) == toset([
      "!startsWith('tfrun/') && (endsWith('/staging.tfstate') || endsWith('/staging.tflock'))",
      "startsWith('tfrun/staging/') && extract('/project.tf{kind}') == '' && extract('/production.tf{kind}') == '' && !endsWith('/tfplan.zip')",
      "startsWith('tfrun/staging/previews/') && endsWith('/preview.json')",
      "resource.name == 'global/project/project.tfstate'",
    ])
    error_message = "Staging's reader may read staging's state, lock and records and the shared state, and add previews. It may read no saved plan."
  }

  assert {
    condition = alltrue([
      for expression in concat(
        flatten([for grant in google_storage_bucket_iam_member.state : grant.condition[*].expression]),
        compact(flatten(values(module.iam.grants))[*].condition),
      ) : length(regexall("&&|\\|\\||![^=]", expression)) <= 12
    ])
    error_message = "IAM refuses a condition with more than 12 logic operators."
  }
}

run "fences_the_project" {
  command = plan

  assert {
    condition = alltrue([
      for id in ["staging", "staging-read", "review", "gc"] :
      !anytrue([for grant in module.iam.grants["tfrun-${id}"] : strcontains(grant.condition, "production") if grant.condition != null])
    ])
    error_message = "No condition of a non-production account may name production."
  }

  assert {
    condition = toset(flatten([
      for id in ["production", "staging", "review", "gc"] : [
        for grant in module.iam.grants["tfrun-${id}"] : [
          for granted in try(tolist(module.iam.custom_roles[grant.role]), [grant.role]) : granted if !can(regex("\\.(get|list)$", granted))
        ] if grant.condition == null
      ]
    ])) == toset(["roles/compute.networkAdmin", "container.clusters.create", "secretmanager.secrets.create"])
    error_message = "A writer of services/* may do project-wide only what IAM cannot fence by name."
  }

  assert {
    condition = toset(flatten([
      for id in ["project-read", "production-read", "staging-read", "drift"] : [
        for grant in module.iam.grants["tfrun-${id}"] : [
          for granted in try(tolist(module.iam.custom_roles[grant.role]), [grant.role]) :
          "${granted} ${grant.condition == null ? "anywhere" : "by name"}" if !can(regex("(\\.get|\\.list|Viewer)$", granted))
        ]
      ]
    ])) == toset(["roles/secretmanager.secretAccessor by name"])
    error_message = "Beyond settings, a reader may read its passwords and nothing else."
  }

  assert {
    condition = compact(module.iam.grants["tfrun-gc"][*].condition) == tolist([join(" || ", [
      "resource.name.extract('/clusters/{name}').startsWith('comments-review-')",
      "resource.name.extract('/instances/{name}').startsWith('comments-review-')",
      "(resource.name.extract('/secrets/{name}-db-password') != '' && (resource.name.extract('/secrets/{name}').startsWith('comments-review-')))",
    ])])
    error_message = "gc must be held to the names of reviews."
  }
}

run "rejects_bad_values" {
  command = plan

  variables {
    services          = ["shop", "shop-review"]
    state_bucket      = "review-state"
    saved_plan_days   = 0
    gitlab_url        = "https://gitlab.com/"
    gitlab_project_id = 4.2
    production_branch = "main' || true || '"
  }

  expect_failures = [var.services, var.state_bucket, var.saved_plan_days, var.gitlab_url, var.gitlab_project_id, var.production_branch]
}

run "rejects_one_branch_for_both" {
  command = plan

  variables {
    staging_branch = "main"
  }

  expect_failures = [var.staging_branch]
}

run "rejects_adopting_another_bucket" {
  command = plan

  variables {
    adopt_state_bucket = "another-bucket"
  }

  expect_failures = [var.adopt_state_bucket]
}

# The next run needs the pool's name, which only an apply supplies. The bucket
# is left out, because the test could not destroy it.
run "creates_the_pool" {
  plan_options {
    target = [google_iam_workload_identity_pool.tfrun]
  }
}

run "admits_each_pipeline_to_its_own_accounts" {
  command = plan

  assert {
    condition = {
      for id, grants in module.iam.account_grants : id => join(" ", [
        for grant in grants : trimprefix(grant.member, "principalSet://iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/tfrun/attribute.pipeline/")
      ]) if length(grants) > 0
      } == {
      tfrun-project           = "production"
      tfrun-production        = "production"
      tfrun-staging           = "staging"
      tfrun-review            = "feature"
      tfrun-project-read      = "production promotion"
      tfrun-production-read   = "production promotion"
      tfrun-staging-read      = "feature promotion staging"
      tfrun-drift             = "drift"
      tfrun-gc                = "gc"
      gke-nodes-production    = "tfrun-production"
      gke-nodes-nonproduction = "tfrun-review tfrun-staging"
    }
    error_message = "An account is open to the wrong pipelines, or a node account to the wrong writers."
  }
}
