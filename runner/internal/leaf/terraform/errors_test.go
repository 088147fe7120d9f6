package terraform

import (
	"errors"
	"testing"
)

func TestOnlyABucketsDenialOfARemoteStateCountsAsOne(t *testing.T) {
	const forbidden = "Failed to open state file at gs://b/global/project/project.tfstate: googleapi: got HTTP response code 403 with body: {}"
	for d, want := range map[Diagnostic]bool{
		{Address: "data.terraform_remote_state.project", Detail: forbidden}:                           true,
		{Address: `module.app["a"].data.terraform_remote_state.project`, Detail: forbidden}:           true,
		{Address: "data.google_storage_bucket_object_content.project", Detail: forbidden}:             false,
		{Address: "data.terraform_remote_state.project", Detail: "googleapi: Error 503: unavailable"}: false,
		{Address: "data.terraform_remote_state.project", Detail: "HTTP remote state: Error 403"}:      false,
	} {
		err := &Error{Diagnostics: []Diagnostic{d}}
		if got := errors.Is(err, ErrRemoteStateDenied); got != want || errors.Is(err, ErrDenied) {
			t.Errorf("%+v: got %t, want %t, and no denial of the stack's own state", d, got, want)
		}
	}
}
