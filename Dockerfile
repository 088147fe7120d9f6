# The image for GitLab jobs: tfrun, one engine, git and git-lfs.
# docs/reference/builds.md lists the build arguments.

ARG GO_IMAGE=docker.io/library/golang:1.26-trixie
ARG BASE_IMAGE=docker.io/library/debian:trixie-slim
# terraform or tofu
ARG ENGINE=terraform


FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=
RUN CGO_ENABLED=0 go build -tags disable_grpc_modules,grpcnotrace,urfave_cli_no_docs -trimpath -ldflags "-s -w -funcalign=16 -X main.release=${VERSION}" -o /out/tfrun ./cmd/tfrun


FROM ${BASE_IMAGE} AS base
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git git-lfs \
 && rm -rf /var/lib/apt/lists/*
# tfrun previews merges with `git merge-tree --write-tree`.
RUN dpkg --compare-versions "$(git version | cut -d' ' -f3)" ge 2.38 \
 || { echo "tfrun needs git 2.38 or later, and BASE_IMAGE offers $(git version)" >&2; exit 1; }


FROM base AS engine
RUN apt-get update \
 && apt-get install --yes --no-install-recommends curl gpg gpgv unzip \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /download

ARG ENGINE
ARG TERRAFORM_VERSION=1.15.5
ARG TERRAFORM_MIRROR=https://releases.hashicorp.com
ARG TERRAFORM_KEY_URL=https://www.hashicorp.com/.well-known/pgp-key.txt
ARG TERRAFORM_KEY_FINGERPRINT=C874011F0AB405110D02105534365D9472D7468F
ARG TOFU_VERSION=1.11.5
ARG TOFU_MIRROR=https://github.com/opentofu/opentofu/releases/download
ARG TOFU_KEY_URL=https://get.opentofu.org/opentofu.asc
ARG TOFU_KEY_FINGERPRINT=E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80

# Only the fingerprint is trusted, not the key file, which may hold any number
# of keys. The last field of VALIDSIG is the primary key behind the signature.
#
# Keep the arguments out of ENV: buildah would reuse that layer when they change.
RUN set -eu; \
    fail() { echo "$*" >&2; exit 1; }; \
    get() { curl --fail --silent --show-error --location --retry 3 --output "$1" "$2" || fail "cannot download $2"; }; \
    case "$ENGINE" in \
      terraform) \
        release="terraform_$TERRAFORM_VERSION" folder="$TERRAFORM_MIRROR/terraform/$TERRAFORM_VERSION" \
        signature=sig key_url="$TERRAFORM_KEY_URL" fingerprint="$TERRAFORM_KEY_FINGERPRINT" ;; \
      tofu) \
        release="tofu_$TOFU_VERSION" folder="$TOFU_MIRROR/v$TOFU_VERSION" \
        signature=gpgsig key_url="$TOFU_KEY_URL" fingerprint="$TOFU_KEY_FINGERPRINT" ;; \
      *) fail "ENGINE must be terraform or tofu, not $ENGINE" ;; \
    esac; \
    archive="${release}_linux_$(dpkg --print-architecture).zip"; \
    get key.asc "$key_url"; \
    get sums "$folder/${release}_SHA256SUMS"; \
    get sums.sig "$folder/${release}_SHA256SUMS.$signature"; \
    gpg --batch --dearmor --output key.gpg key.asc; \
    gpgv --keyring ./key.gpg --status-fd 1 sums.sig sums >status \
      && awk -v key="$fingerprint" '$2 == "VALIDSIG" && $NF == key { found = 1 } END { exit !found }' status \
      || fail "${release}_SHA256SUMS is not signed by $fingerprint"; \
    get "$archive" "$folder/$archive"; \
    awk -v name="$archive" '$2 == name' sums | sha256sum --check --strict \
      || fail "$archive does not match its signed checksum"; \
    mkdir -p /out/bin /out/share/doc; \
    unzip -q "$archive" -d "/out/share/doc/$ENGINE"; \
    mv "/out/share/doc/$ENGINE/$ENGINE" /out/bin/; \
    chmod -R a+rX /out; \
    CHECKPOINT_DISABLE=1 "/out/bin/$ENGINE" version


# TFRUN_ENGINE overrides tfrun.yaml, so only the image without Terraform sets it.
FROM base AS job-terraform

FROM base AS job-tofu
ENV TFRUN_ENGINE=tofu

FROM job-${ENGINE}
# The Docker executor clones as root, into a folder that each runner chooses.
RUN useradd --uid 10001 --user-group --create-home --shell /bin/bash tfrun \
 && git config --system --add safe.directory '*'
COPY --from=engine /out/ /usr/local/
COPY --from=build /out/tfrun /usr/local/bin/
# A number, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
WORKDIR /home/tfrun
# A runner passes its own shell as the command, so nothing may stand before it.
ENTRYPOINT []
CMD ["/bin/bash"]
