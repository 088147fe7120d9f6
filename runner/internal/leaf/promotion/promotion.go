// Package promotion tells, from git alone, whether a commit came from another
// branch.
//
// It goes by content. A commit is a promotion when its files are what merging
// one of the source branch's own commits into its parent gives, so a merge, a
// squash and a fast-forward all pass, and a merge with edits slipped in does
// not. A commit that changes no file is passed over.
package promotion

import (
	"context"
	"fmt"
	"slices"

	"gitlab.com/tfrun/tfrun/runner/internal/leaf/git"
)

// maxMerges bounds the trial merges for one commit. A squash does not say
// what it squashed, so the source's newest commits are tried in turn.
const maxMerges = 200

// maxFixUps bounds the search for the promotion beneath commits that fix it.
const maxFixUps = 5

// A Question asks where a commit came from.
type Question struct {
	Commit string
	// SourceTips are the source branch's tips: the remote's, and a laptop's own.
	SourceTips []string
	// Accepted is the last commit that passed, or was let through, if any. What
	// it holds is not judged again.
	Accepted string
	// Promoted is the newest source commit that has passed. An older one, put
	// back by hand, is no promotion.
	Promoted string
	// Matters tells whether an earlier stray change to the path still counts.
	Matters func(path string) bool
}

// A StrayError reports a commit that did not come from the source branch.
type StrayError struct {
	Commit string
	// Path is set when a later promotion has carried the commit along, and is a
	// file that it changed.
	Path string
}

func (e *StrayError) Error() string { return fmt.Sprintf("commit %.8s is not a promotion", e.Commit) }

type checker struct {
	Question
	repo *git.Scratch
	// trees holds the tree of each commit that the source branch has been at.
	trees map[string]string
}

// Trace returns the source commit that q.Commit promotes, or "" if it has the
// files of q.Accepted. Otherwise it gives a [*StrayError].
func Trace(ctx context.Context, repo *git.Scratch, q Question) (promoted string, err error) {
	t := checker{q, repo, map[string]string{}}
	for _, tip := range q.SourceTips {
		line, err := repo.Line(ctx, tip)
		if err != nil {
			return "", err
		}
		for _, c := range line {
			t.trees[c.ID] = c.Tree
		}
	}
	line, err := repo.Line(ctx, q.Commit)
	if err != nil {
		return "", err
	}
	end := slices.IndexFunc(line, func(c git.Commit) bool { return c.ID == q.Accepted || t.trees[c.ID] != "" })
	if end >= 0 && line[end].Tree == line[0].Tree {
		if line[end].ID == q.Accepted {
			return "", nil
		}
		return line[end].ID, nil
	}
	settled := ""
	own := line
	if end >= 0 {
		settled, own = line[end].ID, line[:end]
	}
	var changing []git.Commit
	for i, c := range own {
		if i+1 == len(line) || c.Tree != line[i+1].Tree {
			changing = append(changing, c)
		}
	}
	for i, c := range changing[:min(len(changing), maxFixUps)] {
		if promoted, err = t.sourceOf(ctx, c, q.Promoted); err != nil {
			return "", err
		} else if promoted == "" {
			continue
		}
		// Commits on top of a promotion may only bring files back to the source's.
		edited, err := repo.Changed(ctx, c.ID, q.Commit)
		if err == nil {
			edited, err = t.among(ctx, edited, promoted, q.Commit)
		}
		if err != nil {
			return "", err
		} else if len(edited) == 0 {
			return promoted, t.checkEarlier(ctx, changing[i+1:], promoted, settled)
		}
		break
	}
	return "", &StrayError{Commit: changing[0].ID}
}

// checkEarlier stops a promotion from carrying an earlier stray commit in. One
// whose files now match the source, or the settled commit, has been fixed.
func (t checker) checkEarlier(ctx context.Context, earlier []git.Commit, promoted, settled string) error {
	suspect, err := t.repo.Changed(ctx, promoted, t.Commit)
	if err == nil && settled != "" {
		suspect, err = t.among(ctx, suspect, settled, t.Commit)
	}
	suspect = slices.DeleteFunc(suspect, func(path string) bool { return !t.Matters(path) })
	if err != nil || len(suspect) == 0 {
		return err
	}
	for _, c := range earlier {
		touched := suspect
		if len(c.Parents) > 0 {
			if touched, err = t.among(ctx, suspect, c.Parents[0], c.ID); err != nil {
				return err
			}
		}
		if len(touched) == 0 {
			continue
		}
		if source, err := t.sourceOf(ctx, c, t.Promoted); err != nil {
			return err
		} else if source == "" {
			return &StrayError{Commit: c.ID, Path: touched[0]}
		}
	}
	return nil
}

// among returns those of paths that differ between a and b.
func (t checker) among(ctx context.Context, paths []string, a, b string) ([]string, error) {
	changed, err := t.repo.Changed(ctx, a, b)
	slices.Sort(changed)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, found := slices.BinarySearch(changed, path)
		return !found
	}), err
}

// sourceOf returns the source commit that c promotes, or "". It is newer than after.
func (t checker) sourceOf(ctx context.Context, c git.Commit, after string) (string, error) {
	if len(c.Parents) == 0 {
		return "", nil
	}
	parent := c.Parents[0]
	if len(c.Parents) == 2 && t.trees[c.Parents[1]] != "" {
		return t.checkMerge(ctx, c)
	}
	var candidates []string
	for _, tip := range t.SourceTips {
		ahead, err := t.repo.Ahead(ctx, tip, parent)
		if err != nil {
			return "", err
		}
		if at := slices.Index(ahead, after); at >= 0 {
			ahead = ahead[:at]
		}
		candidates = append(candidates, ahead...)
	}
	if at := slices.IndexFunc(candidates, func(id string) bool { return t.trees[id] == c.Tree }); at >= 0 {
		return candidates[at], nil
	}
	for _, id := range candidates[:min(len(candidates), maxMerges)] {
		if tree, _, err := t.repo.MergeTree(ctx, id, parent); err != nil || tree == c.Tree {
			return id, err
		}
	}
	return "", nil
}

// checkMerge accepts a conflict that was settled by taking the source's file.
func (t checker) checkMerge(ctx context.Context, c git.Commit) (string, error) {
	source := c.Parents[1]
	if t.trees[source] == c.Tree {
		return source, nil
	}
	tree, _, err := t.repo.MergeTree(ctx, source, c.Parents[0])
	if err != nil {
		return "", err
	}
	edited, err := t.repo.Changed(ctx, tree, c.ID)
	if err == nil {
		edited, err = t.among(ctx, edited, source, c.ID)
	}
	if len(edited) > 0 {
		return "", err
	}
	return source, err
}
