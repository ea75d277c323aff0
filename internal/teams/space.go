package teams

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/agents"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

// quotedBytes is how much of the earlier tasks' results a task is given, all together.
const quotedBytes = 96 << 10

// CheckPlan returns the plan with its defaults, or says why it cannot run.
func (s *Service) CheckPlan(given domain.SpacePlan) (domain.SpacePlan, error) {
	plan, err := Normalise(given, s.Config().Agents.MaxChildren)
	if err != nil {
		return plan, err
	}
	for _, id := range plan.Team {
		if _, err := agents.Load(s.Home, id); err != nil {
			return plan, domain.Errorf(domain.Invalid, "The plan cannot run, and nothing was started. %s", domain.MessageOf(err))
		}
	}
	return plan, nil
}

// StartSpace has a run of who's carry out a plan, through the guard. Its questions and its result go to who's home chat.
func (s *Service) StartSpace(ctx context.Context, who domain.Principal, given domain.SpacePlan, key string) (domain.Space, error) {
	plan, err := s.CheckPlan(given)
	if err != nil {
		return domain.Space{}, err
	}
	arguments, err := json.Marshal(plan)
	if err != nil {
		return domain.Space{}, err
	}
	idOf := func(run domain.Run) string { return domain.ShortID(domain.CallRef{Run: run.ID, Step: 1}.EffectID()) }
	receipt, err := s.Intake.Call(ctx, who, intake.Submission{
		Conversation: "space-" + domain.NewID(), Origin: domain.OriginREST, Key: key,
		Options: domain.RunOptions{Deliver: &domain.Target{}, ApprovalTarget: &domain.Target{}, SourceTitle: fmt.Sprintf("the space %q", plan.Name)},
		Also:    func(run *db.RunTx) error { return run.AddSpace(ctx, idOf(run.Run()), plan) },
	}, domain.SpaceTool, arguments)
	if err != nil {
		return domain.Space{}, err
	}
	return s.Space(ctx, who, idOf(receipt.Run))
}

// Advance starts the tasks of a call's plan that are ready, and ends those whose time is up. It is safe to repeat.
func (s *Service) Advance(ctx context.Context, driver domain.Run, effect string, given domain.SpacePlan) (space domain.Space, standing Standing, err error) {
	id := domain.ShortID(effect)
	var runs map[string]domain.Run
	err = s.inOpenRun(ctx, driver.ID, func(run *db.RunTx) (err error) {
		runs, err = s.startReady(ctx, run, id, given)
		return err
	})
	if err != nil {
		return space, standing, err
	}
	for _, name := range slices.Sorted(maps.Keys(runs)) {
		if runs[name].State.Closed() {
			continue
		}
		child, wait, err := s.enforceDeadline(ctx, runs[name])
		if err != nil {
			return space, standing, err
		}
		// One that has just run out of time may let others start.
		if wait = max(wait, time.Millisecond); standing.Wait == 0 || wait < standing.Wait {
			standing.Wait = wait
		}
		standing.Unstarted = append(standing.Unstarted, unstarted(child)...)
	}
	if standing.Wait == 0 {
		space, standing.Labels, err = s.Read(ctx, driver, id)
	}
	return space, standing, err
}

// startReady returns the runs of the plan's tasks, with those that it has started.
func (s *Service) startReady(ctx context.Context, driver *db.RunTx, id string, given domain.SpacePlan) (map[string]domain.Run, error) {
	stored, err := driver.FindSpace(ctx, ownerOf(driver.Run()), id)
	if domain.CodeOf(err) == domain.NotFound {
		if stored.Plan, err = s.CheckPlan(given); err == nil {
			err = driver.AddSpace(ctx, id, stored.Plan)
		}
	}
	if err != nil {
		return nil, err
	}
	runs, err := taskRuns(ctx, driver.Reader, driver.Run().ID, id)
	if err == nil && len(runs) == 0 {
		err = s.checkRoom(ctx, driver, len(stored.Plan.Tasks))
	}
	if err != nil {
		return nil, err
	}
	tasks, ready := Assess(stored.Plan, runs, false)
	for _, planned := range ready {
		task := Task{Agent: planned.Agent, Text: brief(stored.Plan, planned, tasks), key: id + "/" + planned.ID, space: id, name: planned.ID}
		for _, earlier := range before(planned) {
			if run, ran := runs[earlier]; ran {
				task.follows = append(task.follows, run)
			}
		}
		child, err := s.spawn(ctx, driver, task)
		if err != nil && domain.CodeOf(err) != domain.Internal {
			child, err = refuseTask(ctx, driver, task, domain.MessageOf(err))
		}
		if err != nil {
			return nil, err
		}
		runs[planned.ID] = child
	}
	// A refused task has ended at once, so those that come after it may be ready.
	if _, ready = Assess(stored.Plan, runs, false); len(ready) > 0 {
		return s.startReady(ctx, driver, id, given)
	}
	return runs, nil
}

// refuseTask gives a task that cannot start a run that has failed, so that it blocks only those that need it.
func refuseTask(ctx context.Context, driver *db.RunTx, task Task, cause string) (domain.Run, error) {
	options, err := optionsBelow(ctx, driver, agents.Agent{ID: task.Agent}, task)
	if err != nil {
		return domain.Run{}, err
	}
	child, err := createChild(ctx, driver, task, options)
	if err != nil {
		return domain.Run{}, err
	}
	if err := child.Fail(ctx, cause); err != nil {
		return domain.Run{}, err
	}
	return child.Run(), driver.SaveRuns(ctx)
}

func taskRuns(ctx context.Context, reader db.Reader, driver domain.RunID, space string) (map[string]domain.Run, error) {
	children, err := reader.Children(ctx, driver)
	runs := map[string]domain.Run{}
	for _, child := range children {
		if lineage := child.Options.Lineage; lineage.Space == space {
			runs[lineage.Task] = child
		}
	}
	return runs, err
}

func brief(plan domain.SpacePlan, task domain.PlannedTask, tasks []domain.SpaceTask) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n[This is the task %q of a team whose goal is: %s\nThe team shares notes, messages and artifacts through read_space and write_space.]", task.Task, task.ID, plan.Goal)
	earlier := before(task)
	for _, other := range tasks {
		if slices.Contains(earlier, other.ID) {
			fmt.Fprintf(&text, "\n\n<result task=%q state=%q>\n%s\n</result>", other.ID, other.State, domain.Clip(other.Result+other.Error, quotedBytes/len(earlier)))
		}
	}
	return text.String()
}

// Space returns one of who's spaces, with its entries.
func (s *Service) Space(ctx context.Context, who domain.Principal, id string) (domain.Space, error) {
	space, _, err := s.load(ctx, who, id)
	return space, err
}

// Read is Space for a run, which takes on the provenance of everything that the team has seen.
func (s *Service) Read(ctx context.Context, reader domain.Run, id string) (domain.Space, []domain.Label, error) {
	// Labels are read after the content, so none of it can be newer than they are.
	space, members, err := s.load(ctx, ownerOf(reader), id)
	if err != nil {
		return space, nil, err
	}
	if reader.Options.Lineage != nil && members[0].Root() != reader.Root() {
		return domain.Space{}, nil, domain.Errorf(domain.Forbidden, "A delegated task may read only the spaces of the request that it works on.")
	}
	labels, err := s.takeOn(ctx, reader.ID, members...)
	return space, labels, err
}

func (s *Service) load(ctx context.Context, who domain.Principal, id string) (domain.Space, []domain.Run, error) {
	stored, err := s.Store.FindSpace(ctx, who, id)
	if err != nil {
		return domain.Space{}, nil, err
	}
	entries, err := s.Store.SpaceEntries(ctx, stored.ID)
	if err != nil {
		return domain.Space{}, nil, err
	}
	space, members, err := s.view(ctx, stored)
	space.Entries = entries
	return space, members, err
}

func (s *Service) view(ctx context.Context, stored db.StoredSpace) (domain.Space, []domain.Run, error) {
	plan := stored.Plan
	space := domain.Space{ID: stored.ID, Name: plan.Name, Goal: plan.Goal, Team: plan.Team, Run: stored.Run, CreatedAt: stored.CreatedAt}
	driver, err := s.Store.LoadRun(ctx, stored.Run)
	if err != nil {
		return space, nil, err
	}
	runs, err := taskRuns(ctx, s.Store.Reader, driver.ID, stored.ID)
	if err != nil {
		return space, nil, err
	}
	space.Tasks, _ = Assess(plan, runs, driver.State.Closed())
	switch {
	case !slices.ContainsFunc(space.Tasks, func(task domain.SpaceTask) bool { return task.State != domain.TaskCompleted }):
		space.State = domain.TaskCompleted
	case driver.State == domain.RunCancelled:
		space.State = domain.TaskCancelled
	case !slices.ContainsFunc(space.Tasks, func(task domain.SpaceTask) bool { return !task.State.Ended() }):
		if space.State = domain.TaskFailed; len(runs) == 0 {
			space.Error = driver.Error
		}
	case len(runs) == 0:
		space.State = domain.TaskPending
	default:
		space.State = domain.TaskRunning
	}
	return space, append(slices.Collect(maps.Values(runs)), driver), nil
}

// Spaces lists who's spaces, newest first, without entries or results.
func (s *Service) Spaces(ctx context.Context, who domain.Principal, paging db.Paging) (domain.Page[domain.Space], error) {
	stored, err := s.Store.Spaces(ctx, who, paging)
	page := domain.Page[domain.Space]{Next: stored.Next}
	for _, row := range stored.Items {
		space, _, err := s.view(ctx, row)
		if err != nil {
			return page, err
		}
		for i := range space.Tasks {
			space.Tasks[i].Result = ""
		}
		page.Items = append(page.Items, space)
	}
	return page, err
}

// StopSpace stops the turn that carries out one of who's spaces, and with it every task.
func (s *Service) StopSpace(ctx context.Context, who domain.Principal, id string) (domain.Space, error) {
	space, err := s.Space(ctx, who, id)
	if err != nil || space.State.Ended() {
		return space, err
	}
	if _, _, err := s.Intake.Stop(ctx, who, space.Run); err != nil {
		return space, err
	}
	return s.Space(ctx, who, id)
}
