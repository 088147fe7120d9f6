package argocd

import (
	"slices"
	"strings"
)

// lastSynced returns the last successful sync, or nil.
func (a *application) lastSynced() *deployment {
	state := a.Status.OperationState
	if state.complete() && state.Phase == "Succeeded" {
		return &state.SyncResult.deployment
	}
	if n := len(a.Status.History); n > 0 {
		return &a.Status.History[n-1]
	}
	// Where no history is kept, a failed redeploy has the only record.
	if state != nil && state.Operation.InitiatedBy.Username == initiator && slices.Contains(state.Operation.Info, pinnedInfo()) {
		return &deployment{a.Spec.sourced, state.Operation.Sync.revised}
	}
	return nil
}

// pinnedInfo marks an operation that repeats a successful sync.
func pinnedInfo() info { return info{Name: "revision", Value: "as last synced"} }

// ownTarget returns what each source's targetRevision stands for.
func (a *application) ownTarget() []string {
	sources, compared := a.sources(), a.Status.Sync.revisions()
	if len(compared) == len(sources) && a.condition("ComparisonError") == "" {
		return slices.Clone(compared)
	}
	var revisions []string
	for _, s := range sources {
		revisions = append(revisions, s.TargetRevision)
	}
	return revisions
}

// find returns the source of d that s, now at position at, continues, and its revision.
// Sources may have been added, removed or reordered since.
func (d *deployment) find(s source, at int) (was source, revision string) {
	if d == nil || len(d.sources()) != len(d.revisions()) {
		return was, ""
	}
	best := 0
	for i, old := range d.sources() {
		if !sameRepository(old.RepoURL, s.RepoURL) || old.Chart != s.Chart {
			continue
		}
		similarity := 1
		for weight, alike := range map[int]bool{4: old.Path == s.Path && old.Ref == s.Ref, 2: old.TargetRevision == s.TargetRevision, 1: i == at} {
			if alike {
				similarity += weight
			}
		}
		if similarity > best {
			best, was, revision = similarity, old, d.revisions()[i]
		}
	}
	return was, revision
}

// choose returns the revision to sync for each source, and whether all are as last synced.
// With retarget, a source whose targetRevision has changed moves to it.
func (a *application) choose(retarget bool) (revisions []string, pinned bool) {
	revisions = a.ownTarget()
	if a.automated() {
		return revisions, false
	}
	pinned = true
	for i, s := range a.sources() {
		if was, revision := a.lastSynced().find(s, i); revision != "" && (!retarget || was.TargetRevision == s.TargetRevision) {
			revisions[i] = revision
		} else {
			pinned = false
		}
	}
	return revisions, pinned
}

// whyRevisionsDiffer says why revisions are not those of the last sync, or returns "".
func (a *application) whyRevisionsDiffer(last *deployment, revisions []string) string {
	own := "gets its own target, " + short(revisions)
	if last == nil {
		return "was never synced before, so it " + own
	}
	for i, s := range a.sources() {
		switch _, was := last.find(s, i); {
		case was == "":
			return "has a new source, so for that it " + own
		case a.automated() && i < len(revisions) && was != revisions[i]:
			return "has automated sync, which would undo a sync at " + short(last.revisions()) + ", so it " + own
		}
	}
	return ""
}

func isCommit(revision string) bool {
	return len(revision) >= 40 && strings.Trim(revision, "0123456789abcdef") == ""
}

// short lists revisions for a person. A chart's version stays whole.
func short(revisions []string) string {
	var names []string
	for _, r := range revisions {
		switch {
		case isCommit(r):
			r = r[:7]
		case r == "":
			r = "HEAD"
		}
		names = append(names, r)
	}
	return strings.Join(names, ", ")
}
