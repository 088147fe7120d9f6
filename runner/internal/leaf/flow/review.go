// Package flow holds the pure rules of the branch flow: what a branch's review
// workspace is called, and in which order dependent work runs.
//
// [ReviewName] depends only on its argument, so the job that removes a review
// workspace finds the name used by the job that created it.
package flow

import (
	"crypto/sha256"
	"regexp"
	"strings"
)

// ReviewPrefix starts the name of every review workspace, and of no other.
const ReviewPrefix = "review-"

const (
	// maxReviewName is the tightest GCP limit that a name may meet: a service account's ID.
	maxReviewName = 30
	hashLength    = 8
)

var (
	notInSlug = regexp.MustCompile(`[^a-z0-9]+`)
	// A branch that ends like a hash is hashed too, or it could be named so as
	// to take another branch's workspace.
	endsLikeHash = regexp.MustCompile(`(^|-)[0-9][a-z0-9]{7}$`)
)

// ReviewName returns the review workspace of branch: a readable slug, plus a
// hash whenever the slug lost anything. Live environments are found by this
// name, so the rule must never change.
func ReviewName(branch string) string {
	const room = maxReviewName - len(ReviewPrefix)
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(branch), "-"), "-")
	if slug != "" && slug == branch && len(slug) <= room && !endsLikeHash.MatchString(slug) {
		return ReviewPrefix + slug
	}
	slug = strings.TrimRight(slug[:min(len(slug), room-hashLength-1)], "-")
	return ReviewPrefix + strings.TrimLeft(slug+"-"+hash(branch), "-")
}

// hash starts with a digit, so that no ordinary word looks like one.
func hash(branch string) string {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyz"
	sum := sha256.Sum256([]byte(branch))
	out := []byte{alphabet[sum[0]%10]}
	for _, b := range sum[1:hashLength] {
		out = append(out, alphabet[int(b)%len(alphabet)])
	}
	return string(out)
}

// IsReview tells a review workspace from a long-lived one.
func IsReview(workspace string) bool { return strings.HasPrefix(workspace, ReviewPrefix) }
