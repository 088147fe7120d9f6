mock_provider "google" {}

run "rejects_a_state_name_that_is_not_plain" {
  command = plan

  variables {
    existing_states = { "a' || true || '/default.tfstate" = "staging" }
  }

  expect_failures = [var.existing_states]
}

run "rejects_a_state_among_the_records" {
  command = plan

  variables {
    existing_states = { "tfrun/production/default.tfstate" = "staging" }
  }

  expect_failures = [var.existing_states]
}

run "rejects_a_state_owned_by_reviews" {
  command = plan

  variables {
    existing_states = { "app/default.tfstate" = "review" }
  }

  expect_failures = [var.existing_states]
}

run "rejects_a_state_named_after_another_workspace" {
  command = plan

  variables {
    existing_states = { "app/staging.tfstate" = "production" }
  }

  expect_failures = [var.existing_states]
}

run "rejects_a_state_named_like_a_review" {
  command = plan

  variables {
    existing_states = { "app/review-board.tfstate" = "production" }
  }

  expect_failures = [var.existing_states]
}

run "rejects_sharing_what_is_no_state" {
  command = plan

  variables {
    shared_states = { "global/project" = ["staging"] }
  }

  expect_failures = [var.shared_states]
}

run "rejects_an_unknown_reader" {
  command = plan

  variables {
    shared_states = { "global/project/project.tfstate" = ["prod"] }
  }

  expect_failures = [var.shared_states]
}

run "rejects_too_short_a_soft_delete" {
  command = plan

  variables {
    soft_delete_days = 3
  }

  expect_failures = [var.soft_delete_days]
}
