package chaos

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/sleep"
)

// thinkingTime lets an effect that does not wait for its approval arrive first.
const thinkingTime = 100 * time.Millisecond

// answerApprovals decides each pending approval as the plan says, until the context ends.
func (c *clients) answerApprovals(ctx context.Context) {
	var deciding sync.WaitGroup
	defer deciding.Wait()
	for seen := map[string]bool{}; sleep.For(ctx, pollPause) == nil; {
		pending, err := c.api.Approvals(ctx, client.ApprovalFilter{State: domain.ApprovalPending, Paging: client.Paging{Limit: pageSize}})
		if err != nil {
			continue // Holdfast is down. If it stays so, the runs are stuck.
		}
		for _, approval := range pending.Items {
			if !seen[approval.ID] {
				seen[approval.ID] = true
				deciding.Go(func() { c.decide(ctx, approval) })
			}
		}
	}
}

// decide never answers again once it has been acknowledged, so a decision that is lost leaves its run stuck, or is asked for anew.
func (c *clients) decide(ctx context.Context, approval client.Approval) {
	var shown struct{ Body string }
	_ = json.Unmarshal(approval.Arguments, &shown) // What cannot be read is denied.
	number, _ := markIn(shown.Body)
	turn, _ := c.plan.turn(number)
	answer := client.Decision{Decision: client.Deny}
	if turn.Act == Allowed {
		answer.Decision = client.Approve
	}
	if sleep.For(ctx, thinkingTime) != nil {
		return
	}
	decision := &Decision{Token: shown.Body, Approved: turn.Act == Allowed, SentAt: time.Now()}
	c.mu.Lock()
	c.decisions = append(c.decisions, decision)
	c.mu.Unlock()
	api := client.Through(&link{clients: c, loseAnswer: turn.LoseAnswers})
	if _, err := persist(ctx, func() (client.Approval, error) { return api.Decide(ctx, approval.ID, answer) }); err != nil && ctx.Err() == nil {
		decision.Refusal = err.Error()
	}
}
