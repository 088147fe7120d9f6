locals {
  # Leaves out allUsers, allAuthenticatedUsers, domain: and a pool's "/*".
  named_principal = "^((user|group|serviceAccount):|principal(Set)?://).*[^*]$"

  impersonations = merge([
    for id, account in var.service_accounts : {
      for member in account.impersonators : "${id} ${member}" => { account = id, member = member }
    }
  ]...)
}

resource "google_service_account" "this" {
  for_each = var.service_accounts

  project      = var.project_id
  account_id   = each.key
  display_name = each.key
  description  = each.value.description
}

resource "google_project_iam_custom_role" "this" {
  for_each = var.custom_roles

  project     = var.project_id
  role_id     = each.key
  title       = each.key
  description = each.value.description
  permissions = each.value.permissions
}

resource "google_project_iam_member" "this" {
  for_each = var.bindings

  project = var.project_id
  role    = each.value.role
  member  = each.value.service_account == null ? each.value.member : google_service_account.this[each.value.service_account].member

  dynamic "condition" {
    for_each = each.value.condition[*]

    content {
      title      = condition.value.title
      expression = condition.value.expression
    }
  }

  # A new condition replaces the binding. Its holder keeps access meanwhile.
  lifecycle {
    create_before_destroy = true
  }

  # A binding names a custom role as text.
  depends_on = [google_project_iam_custom_role.this]
}

resource "google_service_account_iam_member" "impersonator" {
  for_each = local.impersonations

  service_account_id = google_service_account.this[each.value.account].name
  member             = each.value.member

  # Issues tokens like serviceAccountTokenCreator, but cannot sign or delegate.
  role = "roles/iam.workloadIdentityUser"
}

resource "google_service_account_iam_member" "this" {
  for_each = var.account_bindings

  service_account_id = google_service_account.this[each.value.on].name
  role               = each.value.role
  member             = each.value.service_account == null ? each.value.member : google_service_account.this[each.value.service_account].member
}
