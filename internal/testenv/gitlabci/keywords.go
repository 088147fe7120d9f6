package gitlabci

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"
)

// checkKeywords checks each value by itself.
func (c *Config) checkKeywords() error {
	if err := checkRules(c.workflow); err != nil {
		return fmt.Errorf("workflow: %w", err)
	}
	for _, name := range c.jobNames() {
		if err := c.jobs[name].checkKeywords(); err != nil {
			return fmt.Errorf("%s job: %w", name, err)
		}
	}
	return nil
}

func (c *Config) jobNames() []string { return slices.Sorted(maps.Keys(c.jobs)) }

func (j job) checkKeywords() error {
	const mostParallel = 200
	switch {
	case len(j.Script) == 0:
		return errors.New("it has no script")
	case j.Parallel != nil && (*j.Parallel < 1 || *j.Parallel > mostParallel):
		return fmt.Errorf("parallel must be from 1 to %d", mostParallel)
	}
	return cmp.Or(
		checkOneOf("when", j.When, "on_success", "on_failure", "always", "manual"),
		checkRules(j.Rules), checkTimeout(j.Timeout), j.checkCache(), j.Artifacts.check(), j.Environment.check(),
	)
}

// checkOneOf lets a keyword be absent.
func checkOneOf(keyword, value string, allowed ...string) error {
	if value != "" && !slices.Contains(allowed, value) {
		return fmt.Errorf("%s should be one of %v", keyword, allowed)
	}
	return nil
}

func checkRules(rules []rule) error {
	for _, r := range rules {
		_, err := r.matches(nil)
		if err = cmp.Or(err, checkOneOf("when", r.When, "on_success", "on_failure", "always", "manual", "never")); err != nil {
			return err
		}
	}
	return nil
}

func (j job) checkCache() error {
	if j.Cache == nil {
		return nil
	}
	for _, c := range *j.Cache {
		err := cmp.Or(
			checkOneOf("cache:when", c.When, "on_success", "on_failure", "always"),
			checkOneOf("cache:policy", c.Policy, "pull", "push", "pull-push"),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

func (a artifacts) check() error {
	if a.ExpireIn != "" && a.ExpireIn != "never" && parseDuration(a.ExpireIn) == 0 {
		return errors.New("artifacts:expire_in should be a duration")
	}
	return checkOneOf("artifacts:when", a.When, "on_success", "on_failure", "always")
}

var environmentName = regexp.MustCompile(`^[\w${}. -]([\w/${}. -]*[\w${}. -])?$`)

func (e *environment) check() error {
	if e == nil {
		return nil
	}
	if !environmentName.MatchString(e.Name) {
		return fmt.Errorf("the environment name %q is not allowed", e.Name)
	}
	return checkOneOf("environment:action", e.Action, "start", "stop", "prepare", "verify", "access")
}

const (
	day   = 24 * time.Hour
	month = 30 * day
)

func checkTimeout(timeout yaml.Node) error {
	switch length := parseDuration(timeout.Value); {
	case timeout.IsZero():
		return nil
	case timeout.ShortTag() != "!!str" || length == 0:
		return errors.New("timeout should be a duration")
	case length > month:
		return errors.New("timeout should not exceed the limit")
	}
	return nil
}

var (
	durationPart = regexp.MustCompile(`(\d+) *([a-z]*)`)
	lengthOfUnit = map[string]time.Duration{
		"": time.Second, "s": time.Second, "m": time.Minute, "minutes": time.Minute, "h": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"day": day, "days": day, "week": 7 * day, "weeks": 7 * day, "month": month, "months": month, "year": 365 * day,
	}
)

// parseDuration returns 0 for text that holds no duration.
func parseDuration(text string) (total time.Duration) {
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		count, _ := strconv.Atoi(part[1]) // it is all digits
		total += time.Duration(count) * lengthOfUnit[part[2]]
	}
	return total
}
