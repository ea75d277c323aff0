import { api, must, type Schema } from "../../api/client";
import { Button, Card, Empty, Facts, href, Loaded, navigate, Notice, Page, Table, Time, toast, useData, usePaged } from "../../ui";
import { dayAndTime, Opener, Remove, Section, State, Titled, Toolbar, useReloadWhile } from "../parts";
import { Resend } from "./Deliveries";
import { ScheduleForm } from "./ScheduleForm";

type Job = Schema<"Job">;

const list = href("automations", "schedules");
const paramsOf = (id: string) => ({ params: { path: { id } } });

function RunNow({ job, done }: { job: Job; done(): void }) {
  async function run(): Promise<void> {
    const firing = await must(api.POST("/api/v1/jobs/{id}/run", paramsOf(job.id)));
    toast(firing.reason || `Started ${job.name}`, firing.status === "skipped" ? "critical" : "success");
    done();
  }
  return <Button icon="play" label={`Run now: ${job.name}`} onClick={run}>Run now</Button>;
}

export function Schedules() {
  const jobs = usePaged((cursor) => must(api.GET("/api/v1/jobs", { params: { query: { cursor } } })), [], { live: true });
  useReloadWhile(jobs.data?.some((job) => job.last?.status === "delivering"), jobs.reload);
  const empty = <Empty icon="clock" title="Nothing is scheduled">Add a task that repeats or a reminder, or just ask for one in the chat.</Empty>;
  return (
    <>
      <Toolbar lead="Tasks and reminders that start by themselves.">
        <Opener text="New schedule" icon="plus" kind="primary">{(close) => <ScheduleForm done={() => { close(); jobs.reload(); }} />}</Opener>
      </Toolbar>
      <Loaded state={jobs}>
        {(rows) => (
          <Table label="Schedules" rows={rows} rowKey={(job) => job.id} empty={empty} columns={[
            { title: "Schedule", cell: (job) => <Titled note={job.in_words || job.schedule}><a href={href("automations", "schedules", job.id)}>{job.name}</a></Titled> },
            { title: "Next run", cell: (job) => (job.next_at ? <Titled note={<Time at={job.next_at} />}>{dayAndTime(job.next_at)}</Titled> : <State of={job.state} />) },
            { title: "Last run", cell: ({ last }) => (last ? <span><State of={last.status} /> <small><Time at={last.due_at} /></small></span> : <span class="muted">Never</span>) },
            { title: "", cell: (job) => <RunNow job={job} done={jobs.reload} /> },
          ]} />
        )}
      </Loaded>
    </>
  );
}

export function SchedulePage({ id }: { id: string }) {
  const job = useData(() => must(api.GET("/api/v1/jobs/{id}", paramsOf(id))), [id], { live: true });
  const history = usePaged((cursor) => must(api.GET("/api/v1/jobs/{id}/history", { params: { path: { id }, query: { cursor, limit: 20 } } })), [id], { live: true });
  useReloadWhile(history.data?.some((firing) => firing.status === "delivering"), history.reload);
  const reload = () => [job, history].forEach((part) => part.reload());
  return (
    <Page title={job.data?.name ?? "Schedule"} back={{ href: list, title: "Schedules" }}>
      <Loaded state={job}>{(shown) => <Details job={shown} reload={reload} />}</Loaded>
      {job.data && (
        <Section title="History">
          <Loaded state={history}>
            {(rows) => (
              <Table label="History" rows={rows} rowKey={(firing) => `${firing.due_at} ${firing.run_id}`} empty="It has not run yet" columns={[
                { title: "Due", cell: (firing) => <Titled note={firing.reason || firing.error || (firing.status !== "ok" && firing.delivery_error)}>{dayAndTime(firing.due_at)}{firing.count > 1 && `, and ${firing.count - 1} more`}</Titled> },
                { title: "Outcome", cell: (firing) => <State of={firing.status} /> },
                { title: "Started by", cell: (firing) => (firing.cause === "manual" ? "Run now" : firing.late ? "The schedule, late" : "The schedule") },
                { title: "", cell: ({ run_id, delivery_id, delivery_state }) => <div class="row">{delivery_id && <Resend id={delivery_id} state={delivery_state} done={reload} />}{run_id && <a href={href("runs", run_id)}>Open the run</a>}</div> },
              ]} />
            )}
          </Loaded>
        </Section>
      )}
    </Page>
  );
}

function Details({ job, reload }: { job: Job; reload(): void }) {
  const params = paramsOf(job.id);
  return (
    <>
      {job.paused_because && <Notice tone="warning">{job.paused_because}</Notice>}
      <div class="row">
        <RunNow job={job} done={reload} />
        {job.state === "active" && <Button onClick={() => must(api.POST("/api/v1/jobs/{id}/pause", params)).then(reload)}>Pause</Button>}
        {job.state === "paused" && <Button onClick={() => must(api.POST("/api/v1/jobs/{id}/resume", params)).then(reload)}>Resume</Button>}
        {job.configured ? <small>The config defines this schedule, so it is changed there.</small> : (
          <>
            <Opener text="Edit" title="Edit the schedule" icon="edit">{(close) => <ScheduleForm job={job} done={() => { close(); reload(); }} />}</Opener>
            <Remove name={job.name} result="It will not run again. Its past runs stay." onConfirm={() => must(api.DELETE("/api/v1/jobs/{id}", params)).then(() => navigate(list))} />
          </>
        )}
      </div>
      <Card>
        <Facts facts={{
          State: <State of={job.state} />,
          When: job.in_words ? <Titled note={<code>{job.schedule}</code>}>{job.in_words}</Titled> : <code>{job.schedule}</code>,
          "Next run": job.next_at && <>{dayAndTime(job.next_at)} <span class="muted">({job.timezone === "Local" ? "the gateway's time" : job.timezone})</span></>,
          [job.reminder ? "Reminder" : "Task"]: <span class="plain">{job.reminder || job.instructions}</span>,
          "Result goes to": job.deliver, Model: job.model, Tools: job.tools[0] === "*" ? "All" : job.tools.join(", ") || "None", "Made by": job.made_by,
        }} />
      </Card>
    </>
  );
}
