# The stack's own state lives in this bucket, so tfrun bootstrap creates it first.
import {
  for_each = toset(var.adopt_state_bucket[*])

  to = google_storage_bucket.state
  id = "${var.project_id}/${each.value}"
}

resource "google_storage_bucket" "state" {
  project                     = var.project_id
  name                        = var.state_bucket
  location                    = var.state_bucket_location
  public_access_prevention    = "enforced"
  uniform_bucket_level_access = true # IAM conditions need it

  versioning {
    enabled = true
  }

  dynamic "soft_delete_policy" {
    for_each = var.soft_delete_days[*]

    content {
      retention_duration_seconds = soft_delete_policy.value * 24 * 60 * 60
    }
  }

  # Saved plans hold secrets. ANY also removes the version that deleting one leaves.
  lifecycle_rule {
    action {
      type = "Delete"
    }

    condition {
      age            = var.saved_plan_days
      matches_prefix = ["tfrun/"]
      matches_suffix = ["/tfplan.zip"]
      with_state     = "ANY"
    }
  }

  # What reviewers saw is compared once, after the merge.
  lifecycle_rule {
    action {
      type = "Delete"
    }

    condition {
      age            = 90
      matches_prefix = ["tfrun/"]
      matches_suffix = ["/preview.json"]
      with_state     = "ANY"
    }
  }

  # Every lock that is released leaves a version.
  lifecycle_rule {
    action {
      type = "Delete"
    }

    condition {
      days_since_noncurrent_time = 7
      matches_suffix             = [".tflock"]
      with_state                 = "ARCHIVED"
    }
  }

  # So does every record that is replaced or removed. A rescued state holds secrets.
  lifecycle_rule {
    action {
      type = "Delete"
    }

    condition {
      days_since_noncurrent_time = 30
      matches_prefix             = ["tfrun/"]
      with_state                 = "ARCHIVED"
    }
  }

  lifecycle {
    prevent_destroy = true

    # Terraform could move a bucket only by replacing it.
    ignore_changes = [location]
  }

  depends_on = [module.services]
}
