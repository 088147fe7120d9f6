# The fields of GitLab's Run pipeline form, for repairs.
spec:
  inputs:
    stack: {description: Plan only this stack., default: ""}
    target: {description: Plan only this address of the stack., default: ""}
    replace: {description: Make this resource of the stack anew., default: ""}
    refresh-only: {description: Only bring the state up to date with the cloud., type: boolean, default: false}
    all: {description: Plan unchanged stacks too., type: boolean, default: false}
---
include:
  - local: templates/tfrun.yml
    inputs:
      # A Maintainer sets this CI/CD variable to the address, with its digest, that `publish image` prints.
      # A tag would not do: every Developer can push to this project's registry.
      image: $TFRUN_IMAGE
      apply-needs: [test]
      stack: $[[ inputs.stack ]]
      target: $[[ inputs.target ]]
      replace: $[[ inputs.replace ]]
      refresh-only: $[[ inputs.refresh-only ]]
      all: $[[ inputs.all ]]

# GitLab makes merge request pipelines only if this file itself asks for them.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH =~ /^(master|staging)$/
    - if: $CI_COMMIT_TAG =~ /^v\d/

test:
  stage: test
  # The tests' servers come from conda-forge. The go command fetches the release that go.mod names.
  image: condaforge/miniforge3
  interruptible: true
  variables:
    GOTOOLCHAIN: auto
    GOMODCACHE: $CI_PROJECT_DIR/.tools/go/modules
    GOCACHE: $CI_PROJECT_DIR/.tools/go/build
  cache:
    key:
      files: [go.sum, scripts/tools.sh]
    paths: [.tools/]
  script:
    - apt-get update && apt-get install --yes --no-install-recommends golang-go gcc libc6-dev make curl unzip rsync
    - make test test-tofu
  rules:
    - if: $CI_PIPELINE_SOURCE != "schedule"

# The other jobs run on this image, so a new project starts by pushing a protected tag.
publish image:
  stage: deploy
  needs: [test]
  image: quay.io/buildah/stable
  variables:
    STORAGE_DRIVER: vfs
    IMAGE: $CI_REGISTRY_IMAGE:$CI_COMMIT_TAG
  script:
    - printf %s "$CI_REGISTRY_PASSWORD" | buildah login --username "$CI_REGISTRY_USER" --password-stdin "$CI_REGISTRY"
    - buildah build --build-arg VERSION="$CI_COMMIT_TAG" --tag "$IMAGE" .
    - buildah push --digestfile digest "$IMAGE"
    - echo "To use this image, set TFRUN_IMAGE to $CI_REGISTRY_IMAGE@$(cat digest)"
  rules:
    - if: $CI_COMMIT_TAG && $CI_COMMIT_REF_PROTECTED == "true"
