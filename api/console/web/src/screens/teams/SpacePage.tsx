import { api, must, type Schema } from "../../api/client";
import { Button, Card, Code, confirm, Facts, Fold, Form, href, Loaded, Markdown, Notice, Page, Select, TextArea, Time, useData } from "../../ui";
import { Opener, Section, State, useFields } from "../parts";
import { Progress } from "./Spaces";

type Space = Schema<"Space">;

const dots: Record<string, string> = { completed: "is-main", running: "is-held", failed: "is-bad" };

export function SpacePage({ id }: { id: string }) {
  const params = { path: { id } };
  const space = useData(() => must(api.GET("/api/v1/spaces/{id}", { params })), [id], { live: ({ type }) => /^(run\.|tool\.result)/.test(type) });
  const open = space.data?.state === "running" || space.data?.state === "pending";
  async function stop(): Promise<void> {
    if (!(await confirm({ title: "Stop this space?", text: "Every task that is not done ends now.", action: "Stop" }))) return;
    await must(api.POST("/api/v1/spaces/{id}/cancel", { params }));
    space.reload();
  }
  return (
    <Page title={space.data?.name || "Space"} back={{ href: href("teams"), title: "Spaces" }} actions={open && <Button kind="danger" icon="stop" onClick={stop}>Stop</Button>}>
      <Loaded state={space}>
        {(shown) => (
          <>
            {shown.error && <Notice tone="critical">{shown.error}</Notice>}
            <Card>
              <Facts facts={{
                Goal: <span class="plain">{shown.goal}</span>, State: <State of={shown.state} />, Progress: <Progress space={shown} />, Team: shown.team?.join(", "),
                Started: <a href={href("runs", shown.run_id)}><Time at={shown.created_at} /></a>,
              }} />
            </Card>
            <Section title="Plan"><ol class="timeline" aria-label="Plan">{shown.tasks?.map((task) => <Task key={task.id} task={task} />)}</ol></Section>
            <Section title="Shared" actions={open && <Opener text="Write to the team" icon="edit">{(close) => <Post space={shown} done={() => { close(); space.reload(); }} />}</Opener>}>
              {shown.entries?.length ? shown.entries.map((entry, i) => <Entry key={i} entry={entry} />) : <p class="muted">The team's notes, messages and artifacts appear here.</p>}
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Task({ task }: { task: Schema<"SpaceTask"> }) {
  const about = [task.agent && `by ${task.agent}`, task.needs?.length && `needs ${task.needs.join(", ")}`, task.after?.length && `after ${task.after.join(", ")}`];
  return (
    <li class={dots[task.state]}>
      <div class="row">
        <strong>{task.run_id ? <a href={href("runs", task.run_id)}>{task.id}</a> : task.id}</strong>
        <State of={task.state} />
        <small>{about.filter(Boolean).join(" · ")}</small>
      </div>
      <p class="plain">{task.task}</p>
      {task.error && <Notice tone="warning">{task.error}</Notice>}
      {task.result && <Fold summary="Result"><Markdown text={task.result} /></Fold>}
    </li>
  );
}

function Entry({ entry: { kind, name, author, content, at } }: { entry: Schema<"SpaceEntry"> }) {
  return (
    <div class="card stack tight">
      <div class="row">
        <State of={kind} />
        <strong>{kind === "message" ? `To ${name || "everyone"}` : name}</strong>
        <small>from {author}, <Time at={at} /></small>
      </div>
      {kind === "artifact" ? <Fold summary="Content"><Code value={content} /></Fold> : <Markdown text={content} />}
    </div>
  );
}

function Post({ space, done }: { space: Space; done(): void }) {
  const [body, field] = useFields({ name: "", content: "" });
  const readers = [{ value: "", label: "Everyone" }, ...new Set([...(space.team ?? []), ...(space.tasks ?? []).map(({ id }) => id)])];
  const post = () => must(api.POST("/api/v1/spaces/{id}/entries", { params: { path: { id: space.id } }, body: { kind: "message", ...body } })).then(done);
  return (
    <Form submit="Send" onSubmit={post}>
      <TextArea label="Message" required hint="A task sees it when it next reads the space." {...field("content")} />
      <Select label="For" options={readers} {...field("name")} />
    </Form>
  );
}
