package flow

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The properties run on the same inputs each time. -rapid.seed chooses others.
func init() { _ = flag.Set("rapid.seed", "1") }

// Live environments are found by these names, so they may never change.
func TestReviewNamesAreStable(t *testing.T) {
	for branch, want := range map[string]string{
		"login":                    "review-login",
		"fix-database":             "review-fix-database",
		"exactly-twenty-three-ch":  "review-exactly-twenty-three-ch",
		"feature/Login":            "review-feature-login-2ysm2xxj",
		"exactly-twenty-four-char": "review-exactly-twenty-4l09wwqc",
		"исправление":              "review-2q6rc94m",
	} {
		if got := ReviewName(branch); got != want {
			t.Errorf("ReviewName(%q) = %q, want %q", branch, got, want)
		}
	}
}

func TestReviewNamesFitGCP(t *testing.T) {
	valid := regexp.MustCompile(`^review-[a-z0-9]+(-[a-z0-9]+)*$`)
	rapid.Check(t, func(t *rapid.T) {
		branch := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-zA-Z0-9/_.-]{0,40}`)).Draw(t, "branch")
		if name := ReviewName(branch); len(name) > 30 || !valid.MatchString(name) {
			t.Fatalf("ReviewName(%q) = %q", branch, name)
		}
	})
}

func TestReviewNamesDiffer(t *testing.T) {
	branches := []string{"a/b", "a_b", "a-b", "A-b", "a--b", "a-b-", "один", "два"}
	for i := range 50_000 {
		branches = append(branches, fmt.Sprintf("feature/the-same-long-beginning-%d", i))
	}
	// A branch can be named after another's workspace.
	for _, branch := range branches[:8] {
		if lookalike := strings.TrimPrefix(ReviewName(branch), ReviewPrefix); lookalike != branch {
			branches = append(branches, lookalike)
		}
	}
	owners := map[string]string{}
	for _, branch := range branches {
		name := ReviewName(branch)
		if other, taken := owners[name]; taken {
			t.Fatalf("%q and %q both get %s", other, branch, name)
		}
		owners[name] = branch
	}
}

func TestOrder(t *testing.T) {
	for _, c := range []struct {
		needs         []string
		sorted, cycle string
	}{
		{nil, "abcd", ""},
		{[]string{"ac", "cd"}, "dcab", ""},
		{[]string{"ab", "bc", "cb"}, "", "bcb"},
		{[]string{"dd"}, "", "dd"},
	} {
		sorted, cycle := Order([]rune("abcd"), func(item, other rune) bool { return slices.Contains(c.needs, string(item)+string(other)) })
		if string(sorted) != c.sorted || string(cycle) != c.cycle {
			t.Errorf("with %q: order %q and cycle %q, want %q and %q", c.needs, string(sorted), string(cycle), c.sorted, c.cycle)
		}
	}
}
