package testenv

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// NoteLimit is the most characters that GitLab takes in a note.
const NoteLimit = 1_000_000

// LimitNotes lowers [NoteLimit], as an administrator can.
func (g *GitLab) LimitNotes(characters int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.noteLimit = characters
}

// A Note is a comment on a merge request.
type Note struct {
	ID     int    `json:"id"`
	Body   string `json:"body"`
	Author User   `json:"author"`
	System bool   `json:"system"`

	iid    int
	hidden bool
}

// AddNote comments as the user with the given ID. A hidden note takes up room
// on its page, but is not shown.
func (g *GitLab) AddNote(iid, author int, body string, hidden bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.notes = append(g.notes, &Note{ID: g.nextID(), Body: body, Author: User{ID: author}, iid: iid, hidden: hidden})
}

// Notes returns the bodies of a user's notes on a merge request, oldest first.
func (g *GitLab) Notes(iid, author int) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	var bodies []string
	for _, note := range g.notes {
		if note.iid == iid && note.Author.ID == author {
			bodies = append(bodies, note.Body)
		}
	}
	return bodies
}

// QuickActions returns the lines of posted notes that GitLab might have run.
func (g *GitLab) QuickActions() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.quickActions)
}

// Stricter than GitLab, whose releases disagree on what counts as a code block.
var quickAction = regexp.MustCompile(`(?m)^/[A-Za-z].*`)

func (g *GitLab) mergeRequest(r *http.Request) (iid int, exists bool) {
	iid = number(r.PathValue("iid"), 0)
	return iid, slices.ContainsFunc(g.mergeRequests, func(mr *MergeRequest) bool { return mr.IID == iid })
}

func (g *GitLab) listNotes(r *http.Request) reply {
	iid, exists := g.mergeRequest(r)
	if !exists {
		return refusal(http.StatusNotFound, "404 Not found")
	}
	notes := slices.DeleteFunc(slices.Clone(g.notes), func(n *Note) bool { return n.iid != iid })
	if r.FormValue("sort") != "asc" {
		slices.Reverse(notes)
	}
	return page(r, notes, func(n *Note) bool { return n.hidden })
}

// setBody stores the request's text in note, as GitLab would, or refuses it.
func (g *GitLab) setBody(r *http.Request, note *Note, status int) reply {
	var sent struct {
		Body string `json:"body"`
	}
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil || sent.Body == "" {
		return refusal(http.StatusBadRequest, "body is missing")
	}
	if utf8.RuneCountInString(sent.Body) > g.noteLimit {
		return refusal(http.StatusBadRequest, fmt.Sprintf("Note is too long (maximum is %d characters)", g.noteLimit))
	}
	note.Body = strings.TrimSpace(strings.ReplaceAll(sent.Body, "\r", ""))
	g.quickActions = append(g.quickActions, quickAction.FindAllString(note.Body, -1)...)
	return replyWith(status, note)
}

func (g *GitLab) createNote(r *http.Request) reply {
	iid, exists := g.mergeRequest(r)
	if !exists {
		return refusal(http.StatusNotFound, "404 Not found")
	}
	note := &Note{ID: g.nextID(), Author: User{ID: Bot}, iid: iid}
	answer := g.setBody(r, note, http.StatusCreated)
	if answer.status == http.StatusCreated {
		g.notes = append(g.notes, note)
	}
	return answer
}

// withOwnNote runs change on the note that the request names, if it is the bot's.
func (g *GitLab) withOwnNote(r *http.Request, change func(at int) reply) reply {
	iid, _ := g.mergeRequest(r)
	at := slices.IndexFunc(g.notes, func(n *Note) bool { return n.iid == iid && n.ID == number(r.PathValue("id"), 0) })
	switch {
	case at < 0:
		return refusal(http.StatusNotFound, "404 Not found")
	case g.notes[at].Author.ID != Bot:
		return refusal(http.StatusForbidden, "403 Forbidden")
	}
	return change(at)
}

func (g *GitLab) updateNote(r *http.Request) reply {
	return g.withOwnNote(r, func(at int) reply { return g.setBody(r, g.notes[at], http.StatusOK) })
}

func (g *GitLab) deleteNote(r *http.Request) reply {
	return g.withOwnNote(r, func(at int) reply {
		g.notes = slices.Delete(g.notes, at, at+1)
		return reply{status: http.StatusNoContent}
	})
}
