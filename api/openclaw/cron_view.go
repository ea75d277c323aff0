package openclaw

import (
	"cmp"
	"context"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/jobs"
	"holdfast/internal/schedule"
)

const maxCronSummary = 2000

func setMillis(into object, key string, at *time.Time) {
	if at != nil {
		into[key] = at.UnixMilli()
	}
}

// cronViews returns one view for each job, even with an error.
func cronViews(ctx context.Context, service *jobs.Service, list ...domain.Job) ([]object, error) {
	last, err := service.LastEntries(ctx, list...)
	views := make([]object, len(list))
	for i, job := range list {
		spec := job.Spec
		views[i] = object{
			"id": job.ID, "agentId": cmp.Or(spec.Agent, mainAgent), "name": spec.Name, "enabled": job.State() == domain.JobActive,
			"createdAtMs": job.CreatedAt.UnixMilli(), "updatedAtMs": job.UpdatedAt.UnixMilli(),
			"schedule": scheduleView(service, spec.Schedule), "wakeMode": cmp.Or(spec.Annotations["wakeMode"], "now"),
			"delivery": deliveryView(spec.Deliver), "state": stateView(job, last),
		}
		views[i]["sessionTarget"], views[i]["payload"] = payloadView(spec)
		if spec.RemoveWhenDone {
			views[i]["deleteAfterRun"] = true
		}
		if description := spec.Annotations["description"]; description != "" {
			views[i]["description"] = description
		}
	}
	return views, err
}

func scheduleView(service *jobs.Service, when domain.Schedule) cronSchedule {
	plan, err := service.Plan(when)
	if err != nil {
		plan = schedule.Plan{Cron: when.Text}
	}
	switch {
	case plan.Once():
		return cronSchedule{Kind: "at", At: plan.At.UTC().Format("2006-01-02T15:04:05.000Z")}
	case plan.Every > 0:
		return cronSchedule{Kind: "every", EveryMs: plan.Every.Milliseconds(), AnchorMs: when.Since.UnixMilli()}
	case plan.Zone == time.Local:
		return cronSchedule{Kind: "cron", Expr: plan.Cron}
	}
	return cronSchedule{Kind: "cron", Expr: plan.Cron, TZ: plan.Zone.String()}
}

func payloadView(spec domain.JobSpec) (sessionTarget string, payload cronPayload) {
	if spec.Reminder != "" || spec.Annotations["payload"] == payloadEvent {
		return "main", cronPayload{Kind: payloadEvent, Text: spec.Reminder + spec.Instructions}
	}
	payload = cronPayload{Kind: payloadTurn, Message: spec.Instructions, Model: spec.Model}
	if spec.Tools != nil {
		payload.ToolsAllow = &spec.Tools
	}
	return "isolated", payload
}

func deliveryView(target *domain.Target) cronDelivery {
	switch {
	case target == nil:
		return cronDelivery{Mode: "none"}
	case target.Webhook != "":
		return cronDelivery{Mode: "webhook", To: target.Webhook}
	case target.Conversation != "":
		return cronDelivery{Mode: "announce", Channel: "webchat", To: sessionKey(target.Conversation)}
	}
	return cronDelivery{Mode: "announce", Channel: cmp.Or(target.Channel, "last"), To: target.DM + target.Room}
}

func stateView(job domain.Job, last map[string]jobs.Entry) object {
	state := object{"consecutiveErrors": job.Failures}
	setMillis(state, "nextRunAtMs", job.Upcoming())
	entry, fired := last[job.ID]
	switch {
	case fired && hasEnded(entry):
		view := cronEntry(job, entry)
		for ours, theirs := range map[string]string{
			"lastRunAtMs": "runAtMs", "lastStatus": "status", "lastRunStatus": "status", "lastError": "error",
			"lastDurationMs": "durationMs", "lastDeliveryStatus": "deliveryStatus",
		} {
			if value, set := view[theirs]; set {
				state[ours] = value
			}
		}
	case fired && entry.Run != nil:
		state["runningAtMs"] = entry.Run.CreatedAt.UnixMilli()
	}
	return state
}

func hasEnded(entry jobs.Entry) bool {
	return entry.Outcome != domain.FiringQueued && entry.Status() != jobs.StatusRunning
}

// cronEntry shows a firing that has ended. A result that has failed to arrive makes it an error.
func cronEntry(job domain.Job, entry jobs.Entry) object {
	view := object{"jobId": job.ID, "action": "finished", "runId": entry.Key, "ts": entry.LastDueAt.UnixMilli(), "runAtMs": entry.DueAt.UnixMilli(), "durationMs": 0}
	setMillis(view, "nextRunAtMs", job.Upcoming())
	run := entry.Run
	if run == nil {
		view["status"], view["summary"] = "skipped", entry.Reason
		return view
	}
	view["ts"], view["runAtMs"], view["durationMs"] = run.EndedAt.UnixMilli(), run.CreatedAt.UnixMilli(), max(0, run.EndedAt.Sub(run.CreatedAt).Milliseconds())
	view["status"], view["summary"], view["sessionKey"] = "ok", domain.Clip(run.Reply, maxCronSummary), sessionKey(run.Conversation)
	view["deliveryStatus"] = "not-requested"
	if sent := entry.Delivery; sent != nil {
		arrived := sent.State == domain.DeliveryDelivered
		view["delivered"], view["deliveryStatus"] = arrived, "unknown"
		if arrived {
			view["deliveryStatus"] = "delivered"
		} else if sent.LastError != "" {
			view["deliveryStatus"], view["deliveryError"] = "not-delivered", sent.LastError
			view["status"], view["error"] = "error", "The result has not been delivered. "+sent.LastError
		}
	}
	if run.State != domain.RunCompleted {
		view["status"], view["error"] = "error", cmp.Or(run.Error, "The run was stopped.")
	}
	return view
}

func cronEvent(ctx context.Context, service *jobs.Service, event jobs.Event) (object, error) {
	job, err := service.Store.LoadJob(ctx, event.JobID)
	if err != nil {
		return nil, err
	}
	payload := object{"jobId": job.ID, "action": event.Action}
	setMillis(payload, "nextRunAtMs", job.Upcoming())
	if event.Action == jobs.Finished {
		entry, err := service.Entry(ctx, job, event.Key)
		if err != nil {
			return nil, err
		}
		payload = cronEntry(job, entry)
	}
	views, err := cronViews(ctx, service, job)
	payload["job"] = views[0]
	return payload, err
}

func heartbeatView(settings config.Heartbeat) object {
	if !settings.Enabled {
		return object{"agentId": mainAgent, "enabled": false, "every": "disabled", "everyMs": nil}
	}
	return object{"agentId": mainAgent, "enabled": true, "every": settings.Every.String(), "everyMs": settings.Every.Std().Milliseconds()}
}

func heartbeatSeconds(settings config.Heartbeat) int {
	if !settings.Enabled {
		return 0
	}
	return int(settings.Every.Std().Seconds())
}
