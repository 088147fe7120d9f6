package storage

import "testing"

func TestThePurposeAndTheWorkspaceChooseTheAccount(t *testing.T) {
	for _, c := range []struct {
		purpose         Purpose
		workspace, want string
	}{
		{ToChange, "production", "production"},
		{ToPreview, "production", "production-read"},
		{ToChange, "review-login", "review"},
		{ToPreview, "review-login", "review"},
		{ToInspect, "production", "drift"},
		{ToInspect, "review-login", "drift"},
		{ToCollect, "review-login", "gc"},
	} {
		if got := c.purpose.role(c.workspace); got != c.want {
			t.Errorf("purpose %d in %s: got %s, want %s", c.purpose, c.workspace, got, c.want)
		}
	}
}
