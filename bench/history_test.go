package bench

import (
	"fmt"
	"time"
)

// withHistory returns a clone of a repository whose history has so many records, of applies
// that were an hour apart. The workspaces share them, one after another. It also returns the latest one's ID.
func (l *lab) withHistory(records int, workspaces []string) (j *job, latest string) {
	r := l.newRepository(3, files{"main.tf": marker("unapplied")}, emptyState)
	events := records / 2
	for i := range events {
		at := time.Now().UTC().Add(time.Duration(i-events) * time.Hour)
		name := workspaces[i*len(workspaces)/events]
		latest = at.Format("20060102T150405") + "000000000-abcdef"
		for part, outcome := range []string{"started", "succeeded"} {
			event := fmt.Sprintf(`{"format": 1, "id": %q, "kind": "apply", "workspace": %q, "by": "bench", "at": %q, "outcome": %q}`, latest, name, at.Format(time.RFC3339), outcome)
			l.bucket.put(fmt.Sprintf("tfrun/%s/history/%s.%d.json", name, latest, part+1), event)
		}
	}
	return r.clone(), latest
}

func longHistory(l *lab, results *table) {
	commands := func(records int, workspaces ...string) (history, status *contender) {
		own := newLab(l.B)
		j, latest := own.withHistory(records, workspaces)
		name := fmt.Sprintf("with %d", records)
		history, status = j.printing(name, latest, l.tfrun, "history", "--json"), j.printing(name, workspace, l.tfrun, "status")
		warmUp(history, status)
		own.network.distant.Store(true)
		return history, status
	}
	reviews := func(n int) (names []string) {
		for i := range n {
			names = append(names, fmt.Sprintf("review-r%d", i))
		}
		return names
	}
	const few, perReview = 100, 20
	many := size(10_000, 600)
	for _, spread := range []struct {
		where     string
		few, many []string
	}{
		{"one workspace", []string{workspace}, []string{workspace}},
		{fmt.Sprintf("%d past reviews", many/perReview), reviews(few / perReview), reviews(many / perReview)},
	} {
		shortHistory, shortStatus := commands(few, spread.few...)
		history, status := commands(many, spread.many...)
		race(*rounds*3, shortHistory, history, shortStatus, status)
		results.compare(fmt.Sprintf("%d history records in %s: `history`", many, spread.where), history, shortHistory, 2)
		results.compare(fmt.Sprintf("%d history records in %s: `status`", many, spread.where), status, shortStatus, 2)
	}
}
