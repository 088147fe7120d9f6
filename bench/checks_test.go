package bench

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

const (
	artifacts  = ".tfrun/out"
	reportFile = artifacts + "/report.json"
)

// statuses counts the units of a report by their status.
type statuses map[string]int

// checkReport is [job.checkUnits] for a plan that must have been saved, if it has changes.
func (j *job) checkReport(text string, want statuses, resources int) {
	j.Helper()
	if appliable := j.checkUnits(text, want, resources); resources > 0 && !appliable {
		j.Fatal("tfrun saved no plan")
	}
}

// checkUnits fails unless tfrun's report has the wanted units, and so many changed resources.
func (j *job) checkUnits(text string, want statuses, resources int) (appliable bool) {
	j.Helper()
	var report struct {
		Appliable bool
		Units     []struct {
			Status         string
			Create, Update int
		}
	}
	j.must(json.Unmarshal([]byte(text), &report))
	got, changed := statuses{}, 0
	for _, u := range report.Units {
		got[u.Status]++
		changed += u.Create + u.Update
	}
	if !maps.Equal(got, want) || changed != resources {
		j.Fatalf("tfrun's units are %v with %d changes, want %v with %d", got, changed, want, resources)
	}
	return report.Appliable
}

// checkPlanFiles fails unless so many files of that name lie beneath dir, and returns them.
func (j *job) checkPlanFiles(dir, name string, want int) (found []string) {
	j.Helper()
	j.must(os.MkdirAll(dir, 0o755))
	j.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == name {
			found = append(found, path)
		}
		return err
	}))
	if len(found) != want {
		j.Fatalf("%d files are called %s, want %d", len(found), name, want)
	}
	return found
}

// checkPlanJSON fails unless so many JSON plans lie beneath dir, each creating a service.
func (j *job) checkPlanJSON(dir string, want int) {
	j.Helper()
	for _, path := range j.checkPlanFiles(dir, "tfplan.json", want) {
		j.checkChanges(j.read(path), serviceResources)
	}
}

func (l *lab) checkChanges(planJSON string, want int) {
	l.Helper()
	if got := strings.Count(planJSON, `"actions":["create"]`) + strings.Count(planJSON, `"actions":["update"]`); got != want {
		l.Fatalf("a plan creates or updates %d resources, want %d", got, want)
	}
}
