package bench

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

const (
	// groupSize is how many resources testdata/group.tf has. Half are to be
	// created, and half get a new password.
	groupSize = 100
	// firstGroup is part of every name and secret of that group.
	firstGroup = "g0000"
	mebibyte   = 1 << 20
)

// largePlan times tfrun alone, against a stand-in that replays a real plan of
// one group, multiplied. The stand-in's own time counts as tfrun's.
func largePlan(l *lab, results *table) {
	seed := l.groupRepository(1)
	j := seed.clone()
	j.initialise(seed.stacks...)
	one, _ := j.record(seed.stacks[0])

	groups := size(50, 2)
	small, large := newLab(l.B).replay(one, groups), newLab(l.B).replay(one, 10*groups)
	j = small.repository.clone()
	j.initialise(small.repository.stacks...)
	terraform := &contender{name: "Terraform's plan and show", turn: func() time.Duration {
		made, took := j.record(small.repository.stacks[0])
		l.checkChanges(made.planJSON, groups*groupSize)
		if ratio := float64(small.jsonSize) / float64(len(made.planJSON)); ratio < 0.98 || ratio > 1.02 {
			l.Fatalf("the generated JSON has %d bytes, and the real one %d", small.jsonSize, len(made.planJSON))
		}
		return took
	}}
	race(*rounds, &small.contender, &large.contender, terraform)

	results.compare(small.work, &small.contender, terraform, 0.1)
	results.add(small.memory())
	results.compare(large.work, &large.contender, &small.contender, 12)
	results.add(large.memory())
}

// A replay is tfrun's work on one large plan.
type replay struct {
	contender
	repository *repository
	work       string
	jsonSize   int
	// peak is the most resident bytes of any turn.
	peak int
}

func (l *lab) replay(one recording, groups int) *replay {
	all, resources := l.multiply(one, groups), groups*groupSize
	engineDir := l.standIn(all)
	r := &replay{repository: l.groupRepository(groups), work: fmt.Sprintf("One plan of %d resources, with no latency", resources), jsonSize: len(all.planJSON)}
	r.name = fmt.Sprintf("tfrun on %d", resources)
	r.turn = func() time.Duration {
		j := r.repository.clone()
		j.engineDir = engineDir
		took, peak := j.measure(l.tfrun, "plan")
		r.peak = max(r.peak, peak)
		report := j.read(j.dir, reportFile)
		j.checkReport(report, statuses{"changes": 1}, resources)
		if strings.Contains(report, "-of-the-user") {
			l.Fatal("the report shows a password")
		}
		return took
	}
	return r
}

func (r *replay) memory() line {
	limit := 5*r.jsonSize + 100*mebibyte
	return line{
		work: r.work, tfrun: fmt.Sprintf("%d MiB", r.peak/mebibyte),
		peer:  fmt.Sprintf("5 x %.1f MiB of JSON + 100 MiB: %d MiB", float64(r.jsonSize)/mebibyte, limit/mebibyte),
		ratio: fmt.Sprintf("%.3g", float64(r.peak)/float64(limit)), target: "under 1", verdict: verdict(r.peak < limit),
	}
}

// repeat joins a copy of the first group's text for each group.
func repeat(text, separator string, groups int) string {
	copies := make([]string, groups)
	for i := range copies {
		copies[i] = strings.ReplaceAll(text, firstGroup, fmt.Sprintf("g%04d", i))
	}
	return strings.Join(copies, separator)
}

// groupRepository has one stack, whose state holds each user's old password.
func (l *lab) groupRepository(groups int) *repository {
	users := make([]string, groupSize/2)
	for i := range users {
		users[i] = fmt.Sprintf(`{"index_key": %d, "schema_version": 1, "attributes": {
			"id": "user-g0000-%[1]d//main", "name": "user-g0000-%[1]d", "instance": "main", "project": "acme-platform",
			"host": "", "type": "", "password": "old-password-%[1]d-g0000-of-the-user",
			"password_policy": [], "sql_server_user_details": []},
			"sensitive_attributes": [[{"type": "get_attr", "value": "password"}]]}`, i)
	}
	resource := `{"mode": "managed", "type": "google_sql_user", "name": "g0000",
		"provider": "provider[\"registry.terraform.io/hashicorp/google\"]", "instances": [` + strings.Join(users, ",") + `]}`
	each := l.googleFiles()
	each["groups.tf"] = repeat(l.read("testdata/group.tf"), "\n", groups)
	return l.newRepository(1, each, strings.Replace(emptyState, "[]", "["+repeat(resource, ",", groups)+"]", 1))
}

// multiply turns the recording of one group into that of many.
func (l *lab) multiply(one recording, groups int) recording {
	all := one
	all.planJSON = string(l.multiplyLists(json.RawMessage(one.planJSON), groups)) + "\n"

	var opening, perGroup, closing strings.Builder
	for event := range strings.Lines(one.events) {
		switch {
		case strings.Contains(event, firstGroup):
			perGroup.WriteString(event)
		case perGroup.Len() == 0:
			opening.WriteString(event)
		default:
			closing.WriteString(event)
		}
	}
	all.events = opening.String() + repeat(perGroup.String(), "", groups) + closing.String()

	// A plan file is a zip, which tfrun stores unread and cannot shrink.
	planFile := make([]byte, len(one.planFile)*groups)
	_, _ = rand.Read(planFile) // it never fails
	all.planFile = string(planFile)
	return all
}

// multiplyLists repeats the outermost lists in value that name the first group.
func (l *lab) multiplyLists(value json.RawMessage, groups int) json.RawMessage {
	switch {
	case !strings.Contains(string(value), firstGroup):
		return value
	case value[0] == '[':
		return json.RawMessage("[" + repeat(string(value[1:len(value)-1]), ",", groups) + "]")
	}
	var members map[string]json.RawMessage
	l.must(json.Unmarshal(value, &members))
	for name, member := range members {
		members[name] = l.multiplyLists(member, groups)
	}
	multiplied, err := json.Marshal(members)
	l.must(err)
	return multiplied
}
