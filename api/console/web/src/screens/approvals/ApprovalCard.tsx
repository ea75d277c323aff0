import { useState } from "preact/hooks";
import { type Approval, decide } from "../../api/approvals";
import type { Schema } from "../../api/client";
import { nameShown } from "../../api/conversations";
import { Badge, Button, Checkbox, Code, Diff, Exact, Facts, Fold, href, Icon, Markdown, Select, TextField, Time, type Tone } from "../../ui";
import { Arguments } from "./Arguments";
import "./approvals.css";

type Scope = NonNullable<Schema<"Decision">["scope"]>;

const scopeNames: Record<Scope, string> = {
  once: "Just this once",
  conversation: "This conversation",
  sandbox: "Any work in this conversation's sandbox",
  span: "A length of time",
  source: "This job or webhook, until it changes",
  always: "Always, until revoked",
};

const outcomes: Record<Approval["state"], [string, Tone]> = {
  pending: ["Needs approval", "warning"],
  approved: ["Approved", "success"],
  denied: ["Denied", "critical"],
  expired: ["Expired", "neutral"],
  cancelled: ["Cancelled", "neutral"],
};

/** A question with the means to answer it, or once it has ended, a line that opens to the record. */
export function ApprovalCard({ approval, inInbox }: { approval: Approval; inInbox?: boolean }) {
  const [word, tone] = outcomes[approval.state];
  const origin = inInbox && (approval.for_admin ? `the user ${approval.user}` : <a href={href("chat", approval.conversation)}>{nameShown(approval.conversation, "your chat")}</a>);
  if (approval.state !== "pending") {
    return (
      <Fold summary={<><Badge tone={tone}>{word}</Badge><span class="clip grow">{approval.summary}</span>{inInbox && <small><Time at={approval.decided_at} /></small>}</>}>
        <Facts facts={{ By: approval.decided_by, For: scopeNames[approval.scope as Scope], Steps: approval.steps?.join(", "), Reason: approval.reason, From: origin }} />
        <Markdown text={approval.prompt} />
      </Fold>
    );
  }
  return (
    <section class="card approval stack" aria-label={`Approval: ${approval.summary}`}>
      <div class="stack tight">
        <div class="row spread">
          <Badge tone={tone}><Icon name="shield" /> {word}</Badge>
          <small>Asked <Time at={approval.created_at} /> · expires <Time at={approval.expires_at} /></small>
        </div>
        <h2><Exact text={approval.summary} /></h2>
        {inInbox && <small>From {origin}</small>}
      </div>
      {!approval.plan && <Call action={approval} />}
      <ul class="reasons" aria-label="Why it asks">
        {(approval.asks ?? approval.rules.map((rule) => ({ rule, reason: "" }))).map(({ rule, reason }, i) => <li key={i}><code>{rule}</code> {reason}</li>)}
      </ul>
      <Answer approval={approval} />
    </section>
  );
}

function Call({ action }: { action: Approval }) {
  const given = (action.arguments ?? {}) as Record<string, unknown>;
  return (
    <div class="stack tight">
      <Arguments value={{ [Object.hasOwn(given, "tool") ? "(tool)" : "tool"]: action.tool, ...given }} except={action.diff ? ["content", "files"] : []} />
      <Facts facts={{
        "Runs as": action.command && action.command !== given.command && <Code value={action.command} />,
        Credentials: action.credentials?.map(({ name, vault_path }) => `${name}, from ${vault_path}`).join("; "),
        Network: action.network && (action.hosts?.join(", ") || "Any host"),
      }} />
      {action.diff && <Diff text={action.diff} />}
    </div>
  );
}

function Answer({ approval }: { approval: Approval }) {
  const plan = approval.plan ?? [];
  const [steps, setSteps] = useState(plan.map((step) => step.number));
  const [scope, setScope] = useState((approval.default_scope ?? "once") as Scope);
  const [span, setSpan] = useState("2h");
  const [reason, setReason] = useState("");
  const scopes = ["once", ...(approval.scopes ?? [])] as Scope[];
  const some = steps.length < plan.length;
  const covers = approval.covers?.[scope];
  return (
    <>
      {plan.map((step) => (
        <div key={step.number} class="plan-step stack tight">
          <Checkbox label={`${step.number}. ${step.description || step.tool}`} value={steps.includes(step.number)}
            onChange={(ticked) => setSteps(ticked ? [...steps, step.number] : steps.filter((number) => number !== step.number))} />
          <div class="stack tight">
            <code>{step.tool}</code>
            <Arguments value={step.pinned} />
            {step.open && <small>Left for the agent to choose: {step.open.join(", ")}</small>}
            {step.problem && <small>{step.problem}</small>}
          </div>
        </div>
      ))}
      {scopes.length > 1 && (
        <div class="columns">
          <Select<Scope> label="Allow for" value={scope} onChange={setScope} options={scopes.map((value) => ({ value, label: scopeNames[value] }))} />
          {scope === "span" && <TextField label="How long" placeholder="30m, 2h or 7d" value={span} onChange={setSpan} />}
        </div>
      )}
      {covers && <div class="muted"><Markdown text={`That allows:\n${[...new Set(covers)].map((line) => `- ${line}`).join("\n")}`} /></div>}
      <div class="row">
        <Button kind="primary" icon="check" disabled={some && steps.length === 0}
          onClick={() => decide(approval.id, { decision: "approve", scope, for: scope === "span" ? span : undefined, steps: some ? steps : undefined })}>
          {some ? `Approve ${steps.length} of ${plan.length}` : "Approve"}
        </Button>
        <Button onClick={() => decide(approval.id, { decision: "deny", reason })}>Deny</Button>
        {scope === "always" && !approval.plan && <Button onClick={() => decide(approval.id, { decision: "deny", scope, reason })}>Deny always</Button>}
        <input class="deny-reason" aria-label="Reason for denying" placeholder="Reason for denying (optional)" value={reason} onInput={(event) => setReason(event.currentTarget.value)} />
      </div>
      <Fold summary={<small>The whole question</small>}><Markdown text={approval.prompt} /></Fold>
    </>
  );
}
