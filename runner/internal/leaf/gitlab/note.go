package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	api "github.com/xanzy/go-gitlab"
)

const (
	// NoteLimit is the most bytes that a note is given. GitLab takes a million
	// characters, but shows nothing of a note that takes over 5 s to render.
	NoteLimit = 200_000
	// smallestNote is where halving a note that GitLab refuses ends.
	smallestNote = 2_000
)

// ErrSuperseded reports that the note already shows something newer.
var ErrSuperseded = errors.New("the note already shows a newer pipeline")

const (
	markerStart  = "<!-- tfrun:note "
	markerFormat = markerStart + "pipeline=%d commit=%s minor=%t -->\n"
)

// A Stamp says which pipeline wrote a note. It is kept in the note's first line.
type Stamp struct {
	Pipeline int64
	Commit   string
	// Minor marks a feature branch's own pipeline. It has no preview, so it
	// must not displace the merge request pipeline of the same commit.
	Minor bool
}

func (s Stamp) replaces(old Stamp) bool {
	if s.Commit == old.Commit && s.Minor != old.Minor {
		return old.Minor
	}
	return s.Pipeline >= old.Pipeline
}

func (s Stamp) marker() string { return fmt.Sprintf(markerFormat, s.Pipeline, s.Commit, s.Minor) }

func readStamp(body string) (s Stamp) {
	// A marker that someone has edited reads as the oldest.
	_, _ = fmt.Sscanf(body, markerFormat, &s.Pipeline, &s.Commit, &s.Minor)
	return s
}

// A Posting says where a job's report goes, and what kind of report it is.
type Posting struct {
	Project string
	IID     int
	Stamp   Stamp
	// Workspace is set if the report is about that one alone.
	Workspace string
	// Receipt is set for an apply that has run.
	Receipt *Receipt
	// NothingNew is set for a plan with no changes and no errors.
	NothingNew bool
}

// UpsertNote makes our one note on a merge request show the text that render
// gives, in at most limit bytes. A note is ours if the token's user wrote it and
// it starts with the marker, so a comment that quotes it is never touched.
func (c *Client) UpsertNote(ctx context.Context, p Posting, render func(limit int) string) error {
	t, err := c.thread(ctx, p.Project, p.IID)
	if err != nil {
		return err
	}
	return withinLimit(func(limit int) (size int, err error) {
		own := p.Stamp.marker() + render(limit)
		return t.upsert(ctx, p.keepingReceipts(func(bodies []string) (string, error) {
			if newest, body := newestOf(bodies, p.Stamp, own); newest != p.Stamp {
				return body, ErrSuperseded
			}
			return own, nil
		}))
	})
}

// newestOf returns the newest of the notes, or else the stamp and body given.
func newestOf(bodies []string, stamp Stamp, body string) (Stamp, string) {
	for _, other := range bodies {
		if otherStamp := readStamp(other); !stamp.replaces(otherStamp) {
			stamp, body = otherStamp, other
		}
	}
	return stamp, body
}

// withinLimit halves the note while GitLab refuses it, since an administrator can lower GitLab's limit.
func withinLimit(write func(limit int) (size int, err error)) error {
	for limit := NoteLimit; ; {
		size, err := write(limit)
		limit = min(limit, size) / 2
		if !errors.Is(err, errBadRequest) || limit < smallestNote {
			return err
		}
	}
}

// A composer returns what the note should hold, given what our notes hold now.
// Along with [ErrSuperseded], it returns the newer text.
type composer func(bodies []string) (string, error)

// upsert returns the size of the text that it tried to write.
func (t thread) upsert(ctx context.Context, compose composer) (size int, err error) {
	// After a POST, answered or not, look again: it may have landed, and
	// another job may have posted too.
	var posted bool
	var postErr error
	for attempt := 0; ; attempt++ {
		notes, err := t.ours(ctx)
		switch {
		case err != nil && posted:
			return size, nil
		case err != nil:
			return size, err
		}
		body, outcome := compose(bodiesOf(notes))
		size = len(body)
		switch {
		case len(notes) > 0:
			return size, cmp.Or(t.keepOneNote(ctx, notes, body), outcome)
		case posted || attempt == maxAttempts:
			return size, postErr
		}
		postErr = t.create(ctx, body)
		posted = postErr == nil
		if !posted {
			if !errors.Is(postErr, errUnanswered) || sleep(ctx, firstBackoff<<attempt) != nil {
				return size, postErr
			}
		}
	}
}

func bodiesOf(notes []*api.Note) (bodies []string) {
	for _, note := range notes {
		bodies = append(bodies, note.Body)
	}
	return bodies
}

// A thread is one merge request's notes, as one user sees them.
type thread struct {
	c       *Client
	project string
	iid     int
	user    int
}

func (c *Client) thread(ctx context.Context, project string, iid int) (thread, error) {
	user, err := c.UserID(ctx)
	return thread{c, project, iid, user}, err
}

func (c *Client) ourNotes(ctx context.Context, project string, iid int) (thread, []*api.Note, error) {
	t, err := c.thread(ctx, project, iid)
	if err != nil {
		return t, nil, err
	}
	notes, err := t.ours(ctx)
	return t, notes, err
}

// ours returns our notes, oldest first.
func (t thread) ours(ctx context.Context) ([]*api.Note, error) {
	notes, err := pages(ctx, t.c, func(page api.ListOptions, option api.RequestOptionFunc) ([]*api.Note, *api.Response, error) {
		// Oldest first, so that a new comment does not shift the pages.
		order := &api.ListMergeRequestNotesOptions{ListOptions: page, OrderBy: api.Ptr("created_at"), Sort: api.Ptr("asc")}
		return t.c.api.Notes.ListMergeRequestNotes(t.project, t.iid, order, option)
	})
	notes = slices.DeleteFunc(notes, func(n *api.Note) bool {
		return n.System || n.Author.ID != t.user || !strings.HasPrefix(n.Body, markerStart)
	})
	slices.SortFunc(notes, func(a, b *api.Note) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(notes, func(a, b *api.Note) bool { return a.ID == b.ID }), err
}

func (t thread) create(ctx context.Context, body string) error {
	return t.c.once(ctx, func(option api.RequestOptionFunc) (*api.Response, error) {
		_, response, err := t.c.api.Notes.CreateMergeRequestNote(t.project, t.iid, &api.CreateMergeRequestNoteOptions{Body: &body}, option)
		return response, err
	})
}

// keepOneNote leaves one note, the oldest, holding body. Jobs that race all choose the same one.
func (t thread) keepOneNote(ctx context.Context, notes []*api.Note, body string) error {
	if strings.TrimSpace(notes[0].Body) != strings.TrimSpace(body) {
		_, err := one(ctx, t.c, func(option api.RequestOptionFunc) (*api.Note, *api.Response, error) {
			return t.c.api.Notes.UpdateMergeRequestNote(t.project, t.iid, notes[0].ID, &api.UpdateMergeRequestNoteOptions{Body: &body}, option)
		})
		if err != nil {
			return err
		}
	}
	for _, extra := range notes[1:] {
		err := t.c.call(ctx, func(option api.RequestOptionFunc) (*api.Response, error) {
			return t.c.api.Notes.DeleteMergeRequestNote(t.project, t.iid, extra.ID, option)
		})
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}
