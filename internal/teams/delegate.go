package teams

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/agents"
	"holdfast/internal/domain"
	"holdfast/internal/usage"
)

const (
	// MaxTaskBytes bounds what one agent asks of another.
	MaxTaskBytes = 64 << 10
	// personPause spaces the looks at a deadline while a person is being waited for, which may take weeks.
	personPause  = time.Hour
	shortestWait = 50 * time.Millisecond

	briefing = "\n\n[The agent %q has delegated this to you. Your last reply is all that it gets back, so make that complete.]"
)

// Task is work for another agent.
type Task struct {
	Agent      string
	Text       string
	Background bool

	// key makes the task's run the same one on every attempt.
	key string
	// space and name place it in a plan, and follows lists the runs whose results Text quotes.
	space, name string
	follows     []domain.Run
}

// Standing is where delegated work stands.
type Standing struct {
	// Unstarted are the runs that still need their workflows.
	Unstarted []domain.RunID
	// Wait, if above zero, is how soon to look again unless woken. Otherwise the work is over.
	Wait time.Duration
	// Labels are those of the data that the results may hold.
	Labels []domain.Label
}

// MayDelegate reports whether a run is high enough in its tree to have children.
func (s *Service) MayDelegate(run domain.Run) bool {
	return len(run.Agents()) <= s.Config().Agents.MaxDepth
}

// CheckTask refuses what no attempt could delegate, and returns the agent's id.
func (s *Service) CheckTask(parent domain.Run, task Task) (string, error) {
	switch {
	case !s.MayDelegate(parent):
		return "", domain.Errorf(domain.Forbidden, "Not delegated: agents.max_depth allows %d levels, and this would be one more. Do the work yourself.", s.Config().Agents.MaxDepth)
	case strings.TrimSpace(task.Text) == "":
		return "", domain.Errorf(domain.Invalid, "The task is empty.")
	case len(task.Text) > MaxTaskBytes:
		return "", domain.Errorf(domain.TooLarge, "The task is %d bytes and the limit is %d. Put the material in a file and name the file.", len(task.Text), MaxTaskBytes)
	case task.Background && parent.Options.Lineage != nil:
		return "", domain.Errorf(domain.Invalid, "A delegated task cannot leave work in the background, since nobody would get the result. Delegate it and wait.")
	case task.Background && parent.Options.After != "":
		return "", domain.Errorf(domain.Invalid, "This turn follows work in the background, and cannot leave more there. Delegate it and wait.")
	}
	agent, err := agents.Load(s.Home, task.Agent)
	return agent.ID, err
}

// Delegate starts a call's child, or looks in on the one that it has started. It is safe to repeat.
func (s *Service) Delegate(ctx context.Context, parent domain.Run, effect string, task Task) (child domain.Run, standing Standing, err error) {
	task.key = effect
	child, err = s.Store.FindRunByKey(ctx, ownerOf(parent), sourceBelow(parent), task.key)
	if domain.CodeOf(err) == domain.NotFound {
		err = s.inOpenRun(ctx, parent.ID, func(run *db.RunTx) (err error) {
			child, err = s.spawn(ctx, run, task)
			return err
		})
	}
	if err != nil {
		return child, standing, err
	}
	if task.Background {
		return child, Standing{Unstarted: unstarted(child)}, nil
	}
	if child, standing.Wait, err = s.enforceDeadline(ctx, child); err != nil || standing.Wait > 0 {
		standing.Unstarted = unstarted(child)
		return child, standing, err
	}
	standing.Labels, err = s.takeOn(ctx, parent.ID, child)
	return child, standing, err
}

func unstarted(child domain.Run) []domain.RunID {
	if child.State != domain.RunPending {
		return nil
	}
	return []domain.RunID{child.ID}
}

// sourceBelow is one Source for a whole tree, so that a person can give all of it leave at once.
func sourceBelow(parent domain.Run) string { return "team:" + string(parent.Root()) }

// spawn creates the child, in a conversation of its own. A domain error comes before any write.
func (s *Service) spawn(ctx context.Context, parent *db.RunTx, task Task) (domain.Run, error) {
	above := parent.Run()
	agent, err := agents.Load(s.Home, task.Agent)
	if err != nil {
		return domain.Run{}, err
	}
	if err := s.checkRoom(ctx, parent, 1); err != nil {
		return domain.Run{}, err
	}
	options, err := optionsBelow(ctx, parent, agent, task)
	if err != nil {
		return domain.Run{}, err
	}
	labels, marks, err := provenance(ctx, parent.Reader, append(task.follows, above)...)
	if err != nil {
		return domain.Run{}, err
	}
	child, err := createChild(ctx, parent, task, options)
	if err != nil {
		return domain.Run{}, err
	}
	if _, err := child.Enqueue(ctx); err != nil {
		return domain.Run{}, err
	}
	if err := child.AddMarks(ctx, marks...); err != nil {
		return domain.Run{}, err
	}
	err = receive(ctx, child, s.Scrubber.String(task.Text)+fmt.Sprintf(briefing, above.Agent()), labels)
	if err == nil && task.Background {
		err = parent.StartWorkflow(ctx, db.DeadlineAlarm(child.Run().ID))
	}
	return child.Run(), err
}

// receive gives a new turn its message.
func receive(ctx context.Context, run *db.RunTx, text string, labels []domain.Label) error {
	received := domain.Received{Message: domain.TextMessage(domain.RoleUser, text), Labels: labels}
	_, err := run.Append(ctx, db.NewStep{Type: domain.StepReceived, Audience: domain.Everyone, Labels: labels, Data: received})
	return err
}

func createChild(ctx context.Context, parent *db.RunTx, task Task, options domain.RunOptions) (*db.RunTx, error) {
	above := parent.Run()
	// The name cannot be foreseen, so nobody has a conversation of that name with grants in it.
	child, err := parent.CreateRun(ctx, ownerOf(above), db.NewRun{
		Conversation: domain.AgentConversation(options.Agent, "task-"+domain.NewID()),
		Kind:         domain.KindTurn, Origin: above.Origin, Source: sourceBelow(above), Key: task.key, Options: options,
	})
	if err != nil {
		return nil, err
	}
	return child, child.RecordDelegation(ctx)
}

// checkRoom refuses more children than the limits, or the turn's budget, have room for.
func (s *Service) checkRoom(ctx context.Context, parent *db.RunTx, more int) error {
	settings := s.Config()
	switch own, tree, err := parent.CountDelegations(ctx); {
	case err != nil:
		return err
	case own+more > settings.Agents.MaxChildren:
		return domain.Errorf(domain.RateLimited, "Not delegated: one turn may delegate %d tasks (agents.max_children), and this one has delegated %d.", settings.Agents.MaxChildren, own)
	case tree+more > settings.Agents.MaxTree:
		return domain.Errorf(domain.RateLimited, "Not delegated: one request may lead to %d tasks (agents.max_tree), and this one has led to %d.", settings.Agents.MaxTree, tree)
	}
	return s.checkBudget(ctx, parent, "Not delegated")
}

// checkBudget refuses more work for a request that has spent its share.
func (s *Service) checkBudget(ctx context.Context, run *db.RunTx, refusal string) error {
	limit := s.Config().Agent.MaxCostPerTurn
	if limit == 0 {
		return nil
	}
	spent, err := usage.OfTurn(ctx, run.Reader, run.Run())
	if err == nil && spent.Cost >= limit {
		return domain.Errorf(domain.RateLimited, "%s: this request has cost %s, and agent.max_cost_per_turn is %s.", refusal, usage.Dollars(spent.Cost), usage.Dollars(limit))
	}
	return err
}

// optionsBelow gives a child what its parent has, less what its own agent lacks.
func optionsBelow(ctx context.Context, parent *db.RunTx, agent agents.Agent, task Task) (domain.RunOptions, error) {
	above := parent.Run()
	source, conversation := above.Began()
	options := domain.RunOptions{
		Agent: agent.ID, Tools: agent.Narrow(above.Options.Tools), NoPrivateMemory: above.Options.NoPrivateMemory,
		ApprovalTarget: above.PersonAt(), ApprovalWait: above.Options.ApprovalWait,
		After: above.Options.After, FirstTurn: above.Options.FirstTurn, FirstSource: source, SourceTitle: fmt.Sprintf("the agent %q", agent.ID),
		Lineage: &domain.Lineage{
			Parent: above.ID, Root: above.Root(), Conversation: conversation, Above: above.Agents(),
			Background: task.Background, Space: task.space, Task: task.name,
		},
	}
	if source != "" {
		options.SourceTitle += ", at work for " + source
	}
	if task.space != "" && options.Tools != nil {
		options.Tools = slices.Concat(options.Tools, domain.SpaceMemberTools)
	}
	if agent.Model != "" {
		return options, nil
	}
	chosen, err := parent.Settings(ctx, above.Owner, above.Conversation)
	options.Model, options.Thinking = cmp.Or(above.Options.Model, chosen.Model), cmp.Or(above.Options.Thinking, chosen.Thinking)
	return options, err
}

var travellingMarks = []domain.MarkKind{domain.MarkActivated, domain.MarkSuspected, domain.MarkHostDenied}

// provenance returns what must travel with data from the runs' conversations: their labels, the rules that it
// has brought into force, and the hosts that were refused. Leave that was given there, and rules that were switched off, stay behind.
func provenance(ctx context.Context, reader db.Reader, runs ...domain.Run) (labels []domain.Label, marks []domain.Mark, err error) {
	for _, run := range runs {
		held, err := reader.Labels(ctx, run.ConversationID)
		if err != nil {
			return nil, nil, err
		}
		for _, label := range held {
			if !slices.Contains(labels, label) {
				labels = append(labels, label)
			}
		}
		all, err := reader.Marks(ctx, run.ConversationID)
		if err != nil {
			return nil, nil, err
		}
		for mark := range all {
			if slices.Contains(travellingMarks, mark.Kind) && !slices.Contains(marks, mark) {
				marks = append(marks, mark)
			}
		}
	}
	return labels, marks, nil
}

// takeOn brings into force for a run the rules of others whose data it is about to be shown, and returns that data's labels.
func (s *Service) takeOn(ctx context.Context, id domain.RunID, from ...domain.Run) ([]domain.Label, error) {
	labels, marks, err := provenance(ctx, s.Store.Reader, from...)
	if err != nil || len(marks) == 0 {
		return labels, err
	}
	return labels, s.Store.InRun(ctx, id, func(run *db.RunTx) error { return run.AddMarks(ctx, marks...) })
}

// enforceDeadline fails a child whose time is up. For one that goes on, it returns how soon to look again.
func (s *Service) enforceDeadline(ctx context.Context, child domain.Run) (domain.Run, time.Duration, error) {
	if child.State.Closed() {
		return child, 0, nil
	}
	timeout := s.Config().Agents.TaskTimeout
	if left := time.Until(child.CreatedAt.Add(timeout.Std())); left > 0 {
		return child, max(left, shortestWait), nil
	}
	waited, err := s.Store.LastWaitForPerson(ctx, child.ID)
	switch left := time.Until(waited.Add(timeout.Std())); {
	case err != nil:
		return child, 0, err
	case left > timeout.Std():
		return child, min(left, max(personPause, timeout.Std())), nil
	case left > 0:
		return child, max(left, shortestWait), nil
	}
	err = s.Store.InRun(ctx, child.ID, func(run *db.RunTx) error {
		err := run.Fail(ctx, fmt.Sprintf("It had not finished after %s (agents.task_timeout) and was stopped. What it did until then has been done.", timeout))
		child = run.Run()
		return err
	})
	return child, 0, err
}

// Outcome words the end of a child for its parent.
func Outcome(child domain.Run) string {
	switch child.State {
	case domain.RunCompleted:
		return cmp.Or(child.Reply, "(Its reply has been erased.)")
	case domain.RunFailed:
		return fmt.Sprintf("The agent %q failed: %s", child.Agent(), child.Error)
	default:
		return fmt.Sprintf("The agent %q was stopped by the user before it finished. Do not delegate the task again.", child.Agent())
	}
}

// Below lists the runs that one of who's has delegated, and those below them, oldest first.
func (s *Service) Below(ctx context.Context, who domain.Principal, id domain.RunID) ([]domain.Child, error) {
	run, err := s.Store.FindRun(ctx, who, id)
	if err != nil {
		return nil, err
	}
	tree, err := s.Store.Tree(ctx, run.Root())
	var below []domain.Child
	within := map[domain.RunID]bool{id: true}
	for _, child := range tree {
		if lineage := child.Options.Lineage; within[lineage.Parent] {
			within[child.ID] = true
			below = append(below, domain.Child{
				Run: child.ID, Parent: lineage.Parent, Agent: child.Agent(), Conversation: child.Conversation, Depth: len(lineage.Above),
				Background: lineage.Background, Space: lineage.Space, Task: lineage.Task, State: child.State, Error: child.Error,
			})
		}
	}
	return below, err
}
