package teams

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/domain"
)

// Limits on a plan, in bytes.
const (
	MaxPlanBytes = 256 << 10
	maxGoalBytes = 8 << 10
	maxNameBytes = 200
)

var taskIDPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,63}$`)

func badPlan(format string, args ...any) error {
	return domain.Errorf(domain.Invalid, "The plan cannot run, and nothing was started: %s.", fmt.Sprintf(format, args...))
}

func folded(names []string) (all []string) {
	for _, name := range names {
		if name = strings.ToLower(strings.TrimSpace(name)); !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

// Normalise fills in a plan's defaults, and refuses one that could never finish.
func Normalise(given domain.SpacePlan, maxTasks int) (domain.SpacePlan, error) {
	plan := domain.SpacePlan{Goal: strings.TrimSpace(given.Goal), Team: folded(given.Team)}
	plan.Name = cmp.Or(strings.TrimSpace(given.Name), domain.FirstRunes(strings.Join(strings.Fields(plan.Goal), " "), maxNameBytes/4))
	switch encoded, _ := json.Marshal(given); {
	case len(encoded) > MaxPlanBytes:
		return plan, badPlan("it is %d bytes and the limit is %d", len(encoded), MaxPlanBytes)
	case plan.Goal == "" || len(plan.Goal) > maxGoalBytes:
		return plan, badPlan("it needs a goal of at most %d bytes", maxGoalBytes)
	case len(plan.Name) > maxNameBytes:
		return plan, badPlan("its name is longer than %d bytes", maxNameBytes)
	case len(given.Tasks) == 0 || len(given.Tasks) > maxTasks:
		return plan, badPlan("it has %d tasks, and needs from 1 to %d (agents.max_children)", len(given.Tasks), maxTasks)
	}
	named, lead := len(plan.Team) > 0, domain.MainAgent
	if named {
		lead = plan.Team[0]
	}
	byID := map[string]domain.PlannedTask{}
	for _, task := range given.Tasks {
		task.ID, task.Agent = strings.ToLower(strings.TrimSpace(task.ID)), cmp.Or(strings.ToLower(strings.TrimSpace(task.Agent)), lead)
		task.Needs, task.After = folded(task.Needs), folded(task.After)
		switch _, taken := byID[task.ID]; {
		case !taskIDPattern.MatchString(task.ID):
			return plan, badPlan("the id %q is not one word of up to 64 letters, digits, dots, - and _", domain.Clip(task.ID, 80))
		case taken:
			return plan, badPlan("two tasks have the id %q", task.ID)
		case strings.TrimSpace(task.Task) == "":
			return plan, badPlan("the task %q does not say what to do", task.ID)
		case slices.Contains(plan.Team, task.Agent):
		case named:
			return plan, badPlan("the task %q is for the agent %q, who is not in the team", task.ID, domain.Clip(task.Agent, 80))
		default:
			plan.Team = append(plan.Team, task.Agent)
		}
		byID[task.ID], plan.Tasks = task, append(plan.Tasks, task)
	}
	return plan, checkOrder(plan.Tasks, byID)
}

func before(task domain.PlannedTask) []string { return folded(slices.Concat(task.Needs, task.After)) }

// checkOrder finds a dependency that is no task, and names the tasks of a cycle.
func checkOrder(tasks []domain.PlannedTask, byID map[string]domain.PlannedTask) error {
	sound := map[string]bool{}
	var visit func(path []string, id string) error
	visit = func(path []string, id string) error {
		task, known := byID[id]
		switch at := slices.Index(path, id); {
		case sound[id]:
			return nil
		case !known:
			return badPlan("the task %q waits for %q, which is no task", path[len(path)-1], domain.Clip(id, 80))
		case at >= 0:
			return badPlan("its tasks wait for each other in a cycle, %s → %s", strings.Join(path[at:], " → "), id)
		}
		for _, earlier := range before(task) {
			if err := visit(append(path, id), earlier); err != nil {
				return err
			}
		}
		sound[id] = true
		return nil
	}
	for _, task := range tasks {
		if err := visit(nil, task.ID); err != nil {
			return err
		}
	}
	return nil
}

// Assess works out each task's state from the runs that exist, by task id, and lists the tasks that can start.
// over says that nothing will start any more.
func Assess(plan domain.SpacePlan, runs map[string]domain.Run, over bool) (tasks []domain.SpaceTask, ready []domain.PlannedTask) {
	tasks = make([]domain.SpaceTask, len(plan.Tasks))
	var assess func(id string) domain.TaskState
	assess = func(id string) domain.TaskState {
		i := slices.IndexFunc(plan.Tasks, func(task domain.PlannedTask) bool { return task.ID == id })
		task := &tasks[i]
		if task.State != "" {
			return task.State
		}
		task.PlannedTask, task.State = plan.Tasks[i], domain.TaskPending
		if run, started := runs[id]; started {
			task.State, task.Run, task.Result, task.Error = stateOf(run), run.ID, run.Reply, run.Error
			return task.State
		}
		waits := false
		for _, earlier := range before(task.PlannedTask) {
			state := assess(earlier)
			if waits = waits || !state.Ended(); state.Ended() && state != domain.TaskCompleted && slices.Contains(task.Needs, earlier) {
				task.State, task.Error = domain.TaskBlocked, fmt.Sprintf("It needs the task %q, which did not complete.", earlier)
			}
		}
		switch {
		case task.State == domain.TaskBlocked:
		case over:
			task.State = domain.TaskCancelled
		case !waits:
			ready = append(ready, task.PlannedTask)
		}
		return task.State
	}
	for _, task := range plan.Tasks {
		assess(task.ID)
	}
	return tasks, ready
}

func stateOf(run domain.Run) domain.TaskState {
	if run.State.Closed() {
		return domain.TaskState(run.State)
	}
	return domain.TaskRunning
}
