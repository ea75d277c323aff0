import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Badge, Form, href, Loaded, navigate, Notice, Page, Select, Table, TextField, Time, useData } from "../../ui";
import { costOf, formatCount, isAdmin, Section, State, tokensOf } from "../parts";
import { StepText, useTimeline } from "./timeline";

type Timeline = Schema<"Timeline">;
type Entry = Schema<"TimelineEntry">;

export function ForkForm({ line: { run, entries } }: { line: Timeline }) {
  const replies = entries.filter((entry) => entry.type === "model.reply");
  const options = replies.map((entry) => ({ value: String(entry.model_step), label: `Step ${entry.model_step}: ${entry.texts[0]?.slice(0, 60) ?? ""}` }));
  if (run.state !== "completed" || options.length === 0) options.push({ value: String(replies.length + 1), label: `Step ${replies.length + 1}, which has no reply` });
  const [at, setAt] = useState("1");
  const [model, setModel] = useState("");
  async function fork(): Promise<void> {
    const made = await must(api.POST("/api/v1/runs/{id}/forks", { params: { path: { id: run.id } }, body: { at: Number(at), model: model.trim() } }));
    navigate(href("runs", made.id, "compare"));
  }
  return (
    <Form submit="Start the fork" onSubmit={fork}>
      <p class="muted">The model answers again in a new conversation. An identical call gets its recorded result, and any other that acts asks you first.</p>
      <Select label="Ask again from" options={options} value={at} onChange={setAt} />
      {isAdmin() && <TextField label="Model" mono placeholder="provider:model" hint="Leave it empty for this conversation's." value={model} onChange={setModel} />}
    </Form>
  );
}

export function Replay({ id }: { id: string }) {
  const replay = useData(() => must(api.POST("/api/v1/runs/{id}/replay", { params: { path: { id } } })), [id]);
  return (
    <Loaded state={replay}>
      {({ diverged, divergence, events }) => diverged
        ? <div class="stack"><Notice tone="critical">Today's code diverges from this history.</Notice><StepText text={divergence ?? ""} /></div>
        : <Notice tone="success">No divergence: today's code makes the same decisions through all {events} events. Nothing was run.</Notice>}
    </Loaded>
  );
}

export function ForkList({ id }: { id: string }) {
  const forks = useData(() => must(api.GET("/api/v1/runs/{id}/forks", { params: { path: { id } } })), [id]).data?.items;
  if (!forks?.length) return null;
  return (
    <Section title="Forks">
      <Table label="Forks" rows={forks} rowKey={(fork) => fork.id} empty="No forks" columns={[
        { title: "Fork", cell: (fork) => <a href={href("runs", fork.id, "compare")}>From step {fork.fork?.at}</a> },
        { title: "State", cell: (fork) => <State of={fork.state} /> },
        { title: "Started", cell: (fork) => <Time at={fork.created_at} /> },
      ]} />
    </Section>
  );
}

export function Compare({ id }: { id: string }) {
  const fork = useTimeline(id);
  return (
    <Page title="Original and fork" back={{ href: href("runs", id), title: "Run" }}>
      <Loaded state={fork}>{(line) => line.run.fork ? <SideBySide fork={line} from={line.run.fork} /> : <Notice>This run is not a fork.</Notice>}</Loaded>
    </Page>
  );
}

const compared = ["tool.result", "run.failed", "run.cancelled"];

/** Groups what was said and done under the model step that led to it. */
function stepsOf({ entries }: Timeline): Entry[][] {
  const steps: Entry[][] = [];
  for (const entry of entries) {
    if (entry.type === "model.reply" || (steps.length === 0 && compared.includes(entry.type))) steps.push([entry]);
    else if (compared.includes(entry.type)) steps.at(-1)?.push(entry);
  }
  return steps;
}

const wordsOf = (entries?: Entry[]) => JSON.stringify(entries?.map((entry) => entry.texts));

function SideBySide({ fork, from }: { fork: Timeline; from: Schema<"Fork"> }) {
  const timeline = useTimeline(from.of);
  return (
    <Loaded state={timeline}>
      {(original) => {
        const [left, right] = [stepsOf(original), stepsOf(fork)];
        const standing = (i: number) => {
          if (i + 1 < from.at) return <Badge>before the fork</Badge>;
          if (wordsOf(left[i]) === wordsOf(right[i])) return <Badge tone="success">same</Badge>;
          return (fork.run.ended_at || i + 1 < right.length) && <Badge tone="warning">differs</Badge>;
        };
        return (
          <>
            {fork.run.state === "awaiting_approval" && <Notice tone="warning">The fork wants to do something that is not on record. <a href={href("approvals")}>Open the approvals.</a></Notice>}
            <StepText text={fork.entries[0]?.texts[0] ?? ""} />
            <div class="side-by-side">
              <Heading title="Original" line={original} />
              <Heading title="Fork" line={fork} />
              {Array.from({ length: Math.max(left.length, right.length) }, (_, i) => (
                <Fragment key={i}>
                  <h3 class="row">Step {i + 1} {standing(i)}</h3>
                  <Side name="Original" entries={left[i]} />
                  <Side name="Fork" entries={right[i]} />
                </Fragment>
              ))}
            </div>
          </>
        );
      }}
    </Loaded>
  );
}

function Heading({ title, line: { run, usage } }: { title: string; line: Timeline }) {
  return (
    <div>
      <h2 class="row"><a href={href("runs", run.id)}>{title}</a> <State of={run.state} /></h2>
      <small>{formatCount(tokensOf(usage))} tokens · {costOf(usage)}</small>
    </div>
  );
}

function Side({ name, entries = [] }: { name: string; entries?: Entry[] }) {
  return (
    <div class="stack tight" role="group" aria-label={name}>
      {entries.map((entry) => (
        <Fragment key={entry.seq}>
          <small>{entry.headline || entry.type.replace("run.", "")}</small>
          {entry.texts.map((text, i) => <StepText key={i} text={text} />)}
        </Fragment>
      ))}
    </div>
  );
}
