package runner

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"gitlab.com/tfrun/tfrun/internal/fault"
	"gitlab.com/tfrun/tfrun/runner/internal/leaf/config"
)

func unitsOf(tasks []*task) []*unit {
	units := make([]*unit, len(tasks))
	for i, t := range tasks {
		units[i] = t.unit
	}
	return units
}

// prepareTasks works out what to plan and checks all that can be checked
// without the engine, so that bad input stops the run before it writes anything.
func (p *planning) prepareTasks(ctx context.Context) (err error) {
	if err := p.chooseTasks(); err != nil {
		return err
	}
	whole := len(p.tasks)
	if p.share != nil {
		p.tasks = p.share.take(p.tasks, p.copies.tips[p.rep.Into])
	}
	byUnit := map[*unit]*task{}
	for _, t := range p.tasks {
		byUnit[t.unit], t.preview = t, t.preview || t.borrowed
		for _, up := range t.unit.upstreams {
			if byUnit[up] != nil {
				t.upstreams = append(t.upstreams, byUnit[up])
			} else {
				_ = p.connect(ctx, p.work, []*unit{up}) // one that cannot be read puts t in doubt
			}
		}
		if err := p.equip(ctx, p.work, t); err != nil {
			return err
		}
	}
	p.assess(ctx, p.work, p.tasks, p.All)
	for _, t := range p.tasks {
		t.mayRun = !t.unchanged || slices.ContainsFunc(t.upstreams, func(up *task) bool { return up.mayRun })
	}
	if err := forEach(p.tasks, func(t *task) error {
		if !t.mayRun {
			return nil
		}
		return p.inspect(ctx, p.work, t)
	}); err != nil {
		return err
	}
	if len(p.Stacks) == 0 && p.workspace == "" && (p.share == nil || p.share.Index == 1) {
		if err := p.addOrphans(ctx, whole); err != nil {
			return err
		}
	}
	for _, t := range p.tasks {
		// Copied now, before any engine has left files in the checkout.
		if t.mayRun && t.broken == nil && t.preview && !t.state.exists() {
			_, t.broken = p.copies.disposable(ctx, t.root)
		}
	}
	return nil
}

// chooseTasks lists the units that were asked for, and says what a reader
// might take the plan to cover, and it does not.
func (p *planning) chooseTasks() (err error) {
	for _, s := range p.scopes {
		for _, u := range s.units {
			if u.broken = cmp.Or(s.unplannable, u.broken); u.broken == nil {
				p.secrets.Add(u.stack.Secrets(u.workspace, p.env)...) // even of units that this job leaves out
			}
			if p.workspace == "" || p.workspace == u.workspace {
				p.tasks = append(p.tasks, &task{unit: u, preview: s.preview, book: p.book, position: len(p.tasks)})
			}
		}
	}
	if len(p.tasks) == 0 {
		p.rep.Notices = append(p.rep.Notices, "There is no stack to plan. `tfrun workspaces` shows the mapping, and `tfrun.yaml` changes it.")
	}
	if len(p.Stacks) > 0 {
		p.rep.Notices = append(p.rep.Notices, "Only the stacks named with `--stack` were planned.")
		p.tasks, err = selectStacks(p.tasks, p.Stacks)
	}
	return err
}

func selectStacks(tasks []*task, asked []string) ([]*task, error) {
	var paths, wanted []string
	for _, t := range tasks {
		paths = append(paths, t.path)
	}
	slices.Sort(paths)
	for _, name := range asked {
		name = path.Clean(name)
		if !slices.Contains(paths, name) {
			return nil, fault.Errorf("--stack %s is not a stack of this branch", name).
				Hintf("name it from the repository root; %s", config.Suggest(name, slices.Compact(paths)))
		}
		wanted = append(wanted, name)
	}
	return slices.DeleteFunc(tasks, func(t *task) bool { return !slices.Contains(wanted, t.path) }), nil
}

// addOrphans reports the stacks that have left the code, and adds a task for
// each that is retired, from position on.
func (p *planning) addOrphans(ctx context.Context, position int) error {
	for _, s := range p.scopes {
		if s.unplannable != nil {
			continue
		}
		orphans, retiring, err := p.findOrphans(ctx, p.work, p.copies, s)
		if err != nil && len(s.workspaces[0].config.Retire) > 0 {
			return err
		} else if err != nil {
			p.console.Warn("could not look for removed stacks: "+p.tokens.Text(err.Error()), fault.Hint(err))
		}
		for _, t := range retiring {
			t.book, t.mayRun, t.position = p.book, true, position
			position++
		}
		p.rep.Orphans, p.tasks = append(p.rep.Orphans, orphans...), append(p.tasks, retiring...)
	}
	return nil
}

// runTasks plans every unit, whether or not an earlier one failed, and then
// gives back those that were borrowed.
func (p *planning) runTasks(ctx context.Context) error {
	units, engines := unitsOf(p.tasks), 0
	for _, t := range p.tasks {
		if t.mayRun {
			engines++
		}
	}
	turns := turnsOf(units, func(int) bool { return false }, func(i int) bool { return !p.tasks[i].mayRun })
	p.runUnits("Planning", units, turns, engines, p.Parallelism, func(r *Runner, i int) {
		r.runTask(ctx, p.copies, &p.origin, p.tasks[i])
	})
	p.tasks = slices.DeleteFunc(p.tasks, func(t *task) bool { return t.borrowed })

	var failures []error
	for _, t := range p.tasks {
		// Units that fail for one cause, such as a conflict, give one error.
		if t.err != nil && (t.broken == nil || !slices.ContainsFunc(failures, func(seen error) bool { return errors.Is(seen, t.broken) })) {
			failures = append(failures, t.err)
		}
	}
	return errors.Join(failures...)
}
