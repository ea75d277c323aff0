import { useEffect, useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Fold, Form, Notice, Select, TextArea, TextField, toast, useData } from "../../ui";
import { dayAndTime, listOf, useFields } from "../parts";

const examples = ["daily 09:00", "0 9 * * 1-5", "weekly fri 17:00", "every 30m", "in 20m"];
const kinds = [{ value: "task", label: "Give the agent a task" }, { value: "reminder", label: "Send me a reminder" }];
const overlaps = [{ value: "skip", label: "Skip the new run" }, { value: "queue", label: "Queue it" }, { value: "replace", label: "Stop the old run" }, { value: "allow", label: "Run both" }];
const misses = [{ value: "catch_up", label: "Run once to catch up" }, { value: "skip", label: "Skip it" }];

export function ScheduleForm({ job, done }: { job?: Schema<"Job">; done(): void }) {
  const [initial] = useState({
    name: job?.name ?? "", schedule: job?.schedule ?? "", timezone: job && job.timezone !== "Local" ? job.timezone : "",
    kind: job?.reminder ? "reminder" : "task", text: job?.reminder || job?.instructions || "", deliver: job?.deliver ?? "home",
    model: job?.model ?? "", tools: job?.tools.join(", ") ?? "*", overlap: job?.overlap ?? "skip", missed: job?.missed ?? "catch_up",
  });
  const [values, field] = useFields(initial);

  async function save(): Promise<void> {
    // Only what was changed is sent, so that an edit neither pins the default zone nor restarts an interval.
    const isNew = (name: keyof typeof values) => values[name] !== initial[name];
    const body: Schema<"JobFields"> = isNew("kind") || isNew("text") ? { [values.kind === "task" ? "instructions" : "reminder"]: values.text } : {};
    for (const name of ["name", "schedule", "timezone", "deliver", "model", "overlap", "missed"] as const) {
      if (isNew(name)) body[name] = values[name];
    }
    if (isNew("tools")) body.tools = listOf(values.tools);
    await must(job ? api.PATCH("/api/v1/jobs/{id}", { params: { path: { id: job.id } }, body }) : api.POST("/api/v1/jobs", { body }));
    toast("Saved");
    done();
  }

  return (
    <Form submit={job ? "Save" : "Add the schedule"} onSubmit={save}>
      <TextField label="Name" placeholder="Morning briefing" {...field("name")} />
      <TextField label="When" required mono suggestions={examples} hint="Such as daily 09:00, weekly fri 17:00, every 30m, in 20m, or a cron expression." {...field("schedule")} />
      <NextRuns schedule={values.schedule} timezone={values.timezone} />
      <Select label="What happens" options={kinds} {...field("kind")} />
      <TextArea label={values.kind === "task" ? "Task" : "Reminder"} required rows={3} {...field("text")} />
      <Fold summary="More options">
        <TextField label="Time zone" placeholder="Your own" suggestions={Intl.supportedValuesOf("timeZone")} {...field("timezone")} />
        <TextField label="Result goes to" mono hint="home, none, conversation:NAME, webhook:NAME or channel:NAME:dm:ID" {...field("deliver")} />
        <TextField label="Model" mono placeholder="The usual one" {...field("model")} />
        <TextField label="Tools" mono hint="The only tools that it may call, or * for all." {...field("tools")} />
        <Select label="If the last run is still going" options={overlaps} {...field("overlap")} />
        <Select label="If Holdfast was off at the time" options={misses} {...field("missed")} />
      </Fold>
    </Form>
  );
}

function NextRuns({ schedule, timezone }: { schedule: string; timezone: string }) {
  const [asked, ask] = useState({ cron: schedule, timezone });
  useEffect(() => {
    const pause = setTimeout(() => ask({ cron: schedule, timezone }), 250);
    return () => clearTimeout(pause);
  }, [schedule, timezone]);
  const { data, error } = useData(async () => (asked.cron.trim() ? must(api.POST("/api/v1/schedules/preview", { body: { ...asked, count: 3 } })) : null), [asked.cron, asked.timezone]);
  return (
    <div aria-live="polite" class="next-runs">
      {error && <Notice tone="warning">{error}</Notice>}
      {data && (
        <Notice tone="accent">
          <strong>{data.in_words || "Next runs"}</strong> ({data.timezone === "Local" ? "the gateway's time" : data.timezone})
          <ul>{data.times.map((at) => <li key={at}>{dayAndTime(at)}</li>)}</ul>
        </Notice>
      )}
    </div>
  );
}
