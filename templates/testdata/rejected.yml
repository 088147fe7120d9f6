# tfrun's GitLab CI component: plan, review environments, apply, drift and gc.
spec:
  inputs:
    image:
      description: An image with tfrun, git and a shell.
      type: string
    long-lived-branches:
      description: A regular expression for the branches that own workspaces in tfrun.yaml.
      type: string
      regex: ^/.+/$
      default: /^(master|staging)$/
    plan-stage:
      description: The stage of the plan and drift jobs.
      type: string
      default: test
    apply-stage:
      description: The stage of the jobs that change something.
      type: string
      default: deploy
    reviews:
      description: Whether merge requests can have a review environment.
      type: boolean
      default: true
    review-auto-stop-in:
      description: How long a review environment lives after its last deployment.
      type: string
      default: 3 days
    parallel:
      description: How many jobs share the planning. With more than 1, the plan job joins their shares.
      type: number
      default: 1
    audience:
      description: The audience of the jobs' ID token, for the identity in tfrun.yaml.
      type: string
      default: $CI_SERVER_URL/tfrun
---
.tfrun:
  image: $[[ inputs.image ]]
  # Even a plan holds a lock, which a cancelled job can leave behind.
  interruptible: false
  id_tokens:
    TFRUN_ID_TOKEN:
      aud: $[[ inputs.audience ]]
  cache:
    key: tfrun-providers
    paths: [.tfrun/plugins/]

.tfrun-report:
  artifacts:
    when: always
    paths: [.tfrun/out/]

.tfrun-review:
  extends: .tfrun
  stage: $[[ inputs.apply-stage ]]
  resource_group: review/$CI_COMMIT_REF_SLUG
  rules:
    - if: $CI_PIPELINE_SOURCE != "merge_request_event" || "$[[ inputs.reviews ]]" != "true"
      when: never
    - if: $CI_MERGE_REQUEST_SOURCE_BRANCH_NAME =~ $[[ inputs.long-lived-branches ]]
      when: never
    - if: $CI_MERGE_REQUEST_SOURCE_PROJECT_ID != $CI_MERGE_REQUEST_PROJECT_ID
      when: never
    # Allowed to fail, so that neither job ever blocks the merge.
    - when: manual
      allow_failure: true

.tfrun-schedule:
  extends: .tfrun
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"

tfrun plan share:
  extends: [.tfrun, .tfrun-report]
  stage: $[[ inputs.plan-stage ]]
  parallel: $[[ inputs.parallel ]]
  script: [tfrun plan]
  rules:
    - if: '"$[[ inputs.parallel ]]" == "1"'
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE != "schedule" && $CI_COMMIT_BRANCH =~ $[[ inputs.long-lived-branches ]]

tfrun plan:
  extends: [.tfrun, .tfrun-report]
  stage: $[[ inputs.plan-stage ]]
  script: ['tfrun plan ${TFRUN_JOIN:+--join}']
  artifacts:
    reports:
      terraform: .tfrun/out/terraform.json
  rules:
    - if: $CI_PIPELINE_SOURCE != "merge_request_event" && ($CI_PIPELINE_SOURCE == "schedule" || $CI_COMMIT_BRANCH == null || $CI_COMMIT_BRANCH !~ $[[ inputs.long-lived-branches ]])
      when: never
    # It runs after a failed share too, so that the note says what failed.
    - if: '"$[[ inputs.parallel ]]" != "1"'
      needs: [tfrun plan share]
      variables: {TFRUN_JOIN: "true"}
      when: always
    - when: on_success

tfrun apply:
  extends: [.tfrun, .tfrun-report]
  stage: $[[ inputs.apply-stage ]]
  needs: [tfrun plan]
  # In an emergency, set that variable as you run the job.
  script: ['tfrun apply ${TFRUN_BREAK_GLASS:+"--break-glass=$TFRUN_BREAK_GLASS"}']
  manual_confirmation: Apply the plan that this pipeline saved?
  # It has no on_stop: a merge can stop an environment, and that must destroy nothing.
  environment:
    name: $CI_COMMIT_BRANCH
  resource_group: $CI_COMMIT_BRANCH
  rules:
    - if: $CI_PIPELINE_SOURCE != "schedule" && $CI_COMMIT_BRANCH =~ $[[ inputs.long-lived-branches ]]
      when: manual

tfrun deploy review:
  extends: [.tfrun-review, .tfrun-report]
  needs: [tfrun plan]
  script: [tfrun apply]
  environment:
    name: review/$CI_MERGE_REQUEST_IID
    on_stop: tfrun stop review
    auto_stop_in: $[[ inputs.review-auto-stop-in ]]

# A merge request pipeline can fetch its code even after the branch is deleted.
tfrun stop review:
  extends: [.tfrun-review, .tfrun-report]
  needs: []
  script: [tfrun destroy]
  environment:
    name: review/$CI_MERGE_REQUEST_IID
    action: stop

# The environments' names end up in the ID token, where IAM tells these two apart.
tfrun drift:
  extends: .tfrun-schedule
  stage: $[[ inputs.plan-stage ]]
  script: [tfrun drift]
  environment:
    name: tfrun/drift
    action: verify

tfrun gc:
  extends: .tfrun-schedule
  stage: $[[ inputs.apply-stage ]]
  script: [tfrun gc --yes]
  resource_group: tfrun/gc
  # It runs unreviewed code, which must not write to a protected branch's cache.
  cache: []
  environment:
    name: tfrun/gc
    action: access
