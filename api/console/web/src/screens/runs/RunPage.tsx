import { api, must, type Schema } from "../../api/client";
import { nameShown } from "../../api/conversations";
import { Button, Card, Facts, formatDuration, href, Icon, Loaded, Notice, Page } from "../../ui";
import { costOf, formatCount, isAdult, Opener, Section, State, Stats, tokensOf } from "../parts";
import { Children } from "./Children";
import { ForkForm, ForkList, Replay } from "./Forks";
import { SentRequest } from "./SentRequest";
import { StepText, useTimeline } from "./timeline";

type Timeline = Schema<"Timeline">;
type Entry = Schema<"TimelineEntry">;

const titles: Record<string, string> = {
  "run.received": "Message received", "run.started": "Started", "run.attached": "Files attached", "webhook.received": "Webhook received",
  "memory.recalled": "Recalled from memory", "model.reply": "Model replied", "model.retry": "Model failed, to be retried",
  "call.classified": "Call classified", "call.verdict": "Guard's verdict", "approval.requested": "Approval asked", "approval.decided": "Approval decided",
  "credentials.fetched": "Credentials fetched", "effect.claimed": "Tool started", "effect.finished": "Tool finished", "tool.result": "Tool's result",
  "run.completed": "Completed", "run.failed": "Failed", "run.cancelled": "Stopped", "content.erased": "Erased",
  "run.needs_you": "Waiting for you", "surface.patched": "Shown in the chat", "network.destination": "Network", "hook.claimed": "Hook started", "hook.outcome": "Hook",
  "compaction.committed": "Earlier turns summarised", "sandbox.preparing": "Preparing the sandbox", "grant.ended": "Grant ended",
  "run.direct_call": "Called with no model", "call.rewritten": "Call rewritten by a hook", "credentials.locked": "Waiting for a vault to be unlocked",
  "compaction.progress": "Summarising earlier turns", "memory.offered": "Asked to save lasting facts", "message.imported": "Earlier message imported",
};

export function RunPage({ id }: { id: string }) {
  const params = { path: { id } };
  const timeline = useTimeline(id);
  const run = timeline.data?.run;
  const actions = run && (
    <>
      {!run.ended_at && <Button kind="danger" icon="stop" onClick={() => must(api.POST("/api/v1/runs/{id}/cancel", { params })).then(timeline.reload)}>Stop</Button>}
      {isAdult() && run.workflow_id && run.started_at && <Opener text="Replay" icon="play">{() => <Replay id={id} />}</Opener>}
      {isAdult() && run.workflow_id && run.started_at && run.ended_at && <Opener text="Fork" icon="copy">{() => timeline.data && <ForkForm line={timeline.data} />}</Opener>}
    </>
  );
  return (
    <Page title="Run" back={{ href: href("runs"), title: "Runs" }} actions={actions}>
      <Loaded state={timeline}>{(line) => <><Summary line={line} /><Children id={id} />{isAdult() && <ForkList id={id} />}<Steps line={line} /></>}</Loaded>
    </Page>
  );
}

function Summary({ line: { run, usage, entries, temporal_url: workflow } }: { line: Timeline }) {
  const took = run.ended_at ? formatDuration(Date.parse(run.ended_at) - Date.parse(run.started_at ?? run.created_at)) : "–";
  const retries = entries.filter((entry) => entry.type === "model.retry").length;
  return (
    <>
      {run.error && <Notice tone="critical">{run.error}</Notice>}
      {run.state === "awaiting_approval" && <Notice tone="warning">This run is waiting for an answer. <a href={href("approvals")}>Open the approvals.</a></Notice>}
      <Stats stats={{ Took: took, Tokens: formatCount(tokensOf(usage)), Cost: costOf(usage), Retries: retries }} />
      <Card>
        <Facts facts={{
          State: <State of={run.state} />, "Waiting for": run.waiting_for,
          Conversation: <a href={href("chat", run.conversation)}>{nameShown(run.conversation, "A chat in the console")}</a>,
          From: run.source ? <a href={`${href("runs")}?${new URLSearchParams({ source: run.source })}`}>{run.source}</a> : run.origin,
          Fork: run.fork && <>From step {run.fork.at} of another run. <a href={href("runs", run.id, "compare")}>Compare the two.</a></>,
          Received: new Date(run.created_at).toLocaleString(),
          Delivery: run.delivery && <><State of={run.delivery.state} /> to {run.delivery.target}</>,
          Workflow: workflow && <a href={workflow} target="_blank">Temporal UI <Icon name="external" /></a>,
          Id: <code>{run.id}</code>,
        }} />
      </Card>
    </>
  );
}

function Steps({ line: { run, entries, requests, more } }: { line: Timeline }) {
  const longest = Math.max(1, ...entries.map((entry) => entry.duration_ms));
  const request = (step: number) => (
    <Opener text="What the model was sent" title={`What the model was sent at step ${step}`} icon="file" kind="quiet" wide>{() => <SentRequest id={run.id} step={step} />}</Opener>
  );
  // A step's request is that of its last try, so it belongs to the reply, or else to the run's failure.
  const unanswered = requests.filter((step) => !entries.some((entry) => entry.type === "model.reply" && entry.model_step === step));
  return (
    <Section title="Timeline">
      <ol class="timeline">
        {entries.map((entry) => (
          <li key={entry.seq} class={toneOf(entry)}>
            <div class="timeline-head">
              <p>
                <strong>{titles[entry.type] ?? entry.type}</strong> {entry.verdict ? <State of={entry.verdict} /> : <span class="muted">{entry.headline}</span>}
              </p>
              <small title={new Date(entry.at).toLocaleString()}>{formatDuration(entry.duration_ms)}</small>
              <svg viewBox="0 0 100 6" preserveAspectRatio="none" aria-hidden="true"><rect width={(100 * entry.duration_ms) / longest} height="6" /></svg>
            </div>
            {entry.texts.map((text, i) => <StepText key={i} text={text} />)}
            {entry.usage && (
              <div class="row">
                <small>{formatCount(tokensOf(entry.usage) - entry.usage.output_tokens)} tokens in · {formatCount(entry.usage.output_tokens)} out · {costOf(entry.usage)}</small>
                {entry.type === "model.reply" && entry.model_step && requests.includes(entry.model_step) && request(entry.model_step)}
              </div>
            )}
          </li>
        ))}
      </ol>
      {unanswered.map((step) => <div key={step} class="row"><small>Step {step} has no reply.</small>{request(step)}</div>)}
      {more && <Notice>This run has more steps than are shown. <code>holdfast runs show</code> prints them all.</Notice>}
    </Section>
  );
}

function toneOf({ failed, verdict, type }: Entry): string {
  if (failed || verdict === "block") return "is-bad";
  if (verdict === "ask" || type === "approval.requested") return "is-held";
  return ["run.received", "model.reply", "tool.result", "run.completed"].includes(type) ? "is-main" : "";
}
