package teams

import (
	"context"
	"fmt"
	"slices"

	"holdfast/db"
	"holdfast/internal/domain"
)

const followUpMessage = "[From Holdfast, not the user: the tasks that you left in the background have ended, and the user has been shown their results above. " +
	"Do what is left of the request. If nothing is, say so in one short sentence, without repeating them.]"

// FollowsUp reports whether a run gets another turn once the tasks that it left in the background have ended.
func FollowsUp(run domain.Run) bool { return !run.Options.Direct && ReachesLater(run) }

// ReachesLater is false where the caller holds a request open for the one reply, and sees nothing else.
func ReachesLater(run domain.Run) bool { return run.Origin != domain.OriginOpenAI }

// report posts a background child's result where its parent was asked, with its labels, in the commit that ends it.
func report(ctx context.Context, parent *db.RunTx, child domain.Run) error {
	if child.State == domain.RunCancelled {
		return nil
	}
	above := parent.Run()
	labels, marks, err := provenance(ctx, parent.Reader, child)
	if err != nil {
		return err
	}
	notice, err := parent.CreateRun(ctx, ownerOf(above), db.NewRun{
		Conversation: above.Conversation, Kind: domain.KindNotice, Origin: domain.OriginBackground, Source: child.Source, Key: "report:" + child.Key,
		Options: domain.RunOptions{Deliver: above.Options.Deliver, SourceTitle: child.Options.SourceTitle},
	})
	if err != nil {
		return err
	}
	if err := notice.AddLabels(ctx, labels); err != nil {
		return err
	}
	if err := notice.AddMarks(ctx, marks...); err != nil {
		return err
	}
	if err := notice.Answer(ctx, fmt.Sprintf("The background task of the agent %q has ended (run %s).\n\n%s", child.Agent(), child.ID, Outcome(child))); err != nil {
		return err
	}
	if notice.Run().ConversationID != above.ConversationID {
		return nil
	}
	if err := parent.SaveRuns(ctx); err != nil {
		return err
	}
	return followUp(ctx, parent)
}

// followUp queues the turn that takes up a run's background results, if the run and all its tasks have ended.
// Each of those endings holds the run's lock, so only the last finds that they have.
func followUp(ctx context.Context, parent *db.RunTx) error {
	above := parent.Run()
	if above.Kind != domain.KindTurn || above.State != domain.RunCompleted || above.StartedAt == nil || !FollowsUp(above) {
		return nil
	}
	children, err := parent.Children(ctx, above.ID)
	if err != nil {
		return err
	}
	children = slices.DeleteFunc(children, func(child domain.Run) bool {
		return !child.Options.Lineage.Background || child.State == domain.RunCancelled
	})
	if len(children) == 0 || slices.ContainsFunc(children, func(child domain.Run) bool { return !child.State.Closed() }) {
		return nil
	}
	labels, err := parent.Labels(ctx, above.ConversationID)
	if err != nil {
		return err
	}
	source, options := carriedOn(above)
	options.After = above.ID
	next, err := parent.CreateRun(ctx, ownerOf(above), db.NewRun{
		Conversation: above.Conversation, Kind: domain.KindTurn, Origin: above.Origin, Source: source, Options: options,
	})
	if err != nil {
		return err
	}
	_, err = next.Enqueue(ctx)
	if domain.CodeOf(err) == domain.RateLimited { // A full queue must not keep the child from ending.
		return next.Fail(ctx, domain.MessageOf(err))
	}
	if err != nil {
		return err
	}
	return receive(ctx, next, followUpMessage, labels)
}
