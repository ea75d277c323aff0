import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Badge, Card, Checkbox, Empty, Form, href, Loaded, Markdown, Notice, type ScreenProps, Table, TextArea, TextField, Time, useData, usePaged } from "../../ui";
import { FileEditor, isAdmin, isAdult, Remove, State, Tabbed, Titled, Toolbar, useFields } from "../parts";
import { Backtest } from "./Backtest";

export default function Rules(props: ScreenProps) {
  return (
    <Tabbed {...props} screen="rules" title="Rules and grants" parts={[
      { path: "list", title: "Rules", view: RuleList },
      { path: "edit", title: "Edit", view: RulesFile, shown: isAdmin() },
      { path: "explain", title: "Explain", view: Explain, shown: isAdult() },
      { path: "backtest", title: "Backtest", view: Backtest, shown: isAdmin() },
      { path: "grants", title: "Grants", view: Grants },
    ]} />
  );
}

function RuleList() {
  const rules = useData(() => must(api.GET("/api/v1/rules")), []);
  const empty = <Empty icon="shield" title="No rules">Only roles, policies and the built-in floor ask for approval. {isAdmin() && <a href={href("rules", "edit")}>Write a rule.</a>}</Empty>;
  return (
    <>
      <Toolbar lead="Every tool call is checked against these before it runs." />
      <Loaded state={rules}>
        {({ items }) => (
          <Table label="Rules" rows={items} rowKey={(rule) => rule.id} empty={empty} columns={[
            { title: "Rule", cell: (rule) => <Titled note={<>Covers {rule.effect}{/^always\.?$/i.test(rule.trigger) ? "" : `, once ${rule.trigger}`}</>}><strong>{rule.id}</strong></Titled> },
            { title: "Then", cell: (rule) => <State of={rule.mode === "block" ? "block" : "ask"} /> },
            { title: "Judge", cell: (rule) => <span class="unbroken">{rule.by_code ? "Code" : "A small model"}</span> },
          ]} />
        )}
      </Loaded>
    </>
  );
}

function RulesFile() {
  return (
    <>
      <Toolbar lead={<>Rules are plain English. They are checked before saving, and count from the next tool call. <a href={href("rules", "explain")}>Try them on a call.</a></>} />
      <FileEditor name="rules.yaml" numbered load={() => must(api.GET("/api/v1/rules/file"))} save={(body) => must(api.PUT("/api/v1/rules/file", { body }))} />
    </>
  );
}

const samples: Record<string, object> = {
  write_file: { path: "notes.txt", content: "Hello" }, read_file: { path: "notes.txt" }, execute_command: { command: "rm -r old" }, memory_store: { key: "seat", content: "Window" },
};

function parseArguments(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error('The arguments must be JSON, such as {"path": "notes.txt"}.');
  }
}

const outcomes: Record<string, string> = { allow: "It would run.", ask: "You would be asked first.", block: "It would be refused." };

function Explain() {
  const [values, field] = useFields({ tool: "write_file", arguments: JSON.stringify(samples.write_file), untrusted: false, sensitive: false, ignore_grants: false });
  const [calls, setCalls] = useState<Schema<"Explanation">[]>([]);
  async function explain(): Promise<void> {
    setCalls([]);
    const labels = (["untrusted", "sensitive"] as const).filter((label) => values[label]);
    const body = { labels, ignore_grants: values.ignore_grants, calls: [{ tool: values.tool, arguments: parseArguments(values.arguments) }] };
    setCalls((await must(api.POST("/api/v1/rules/explain", { body }))).calls);
  }
  function pick(tool: string): void {
    field("tool").onChange(tool);
    if (Object.hasOwn(samples, tool)) field("arguments").onChange(JSON.stringify(samples[tool]));
  }
  return (
    <>
      <Toolbar lead="See what the saved rules would make of a call. Nothing is run." />
      <Card>
        <Form submit="Explain" onSubmit={explain}>
          <TextField label="Tool" required mono suggestions={Object.keys(samples)} value={values.tool} onChange={pick} />
          <TextArea label="Arguments, as JSON" mono rows={2} {...field("arguments")} />
          <div class="stack tight">
            <Checkbox label="After reading something from outside" {...field("untrusted")} />
            <Checkbox label="After reading sensitive data" {...field("sensitive")} />
            <Checkbox label="Without my grants" {...field("ignore_grants")} />
          </div>
        </Form>
      </Card>
      <div aria-live="polite">
        {calls.map((call, i) => (
          <Card key={i} title={outcomes[call.verdict]} actions={<State of={call.verdict} />}>
            <p>{call.summary} <Badge>{call.classification.operation_type.replace("_", " ")}</Badge></p>
            {call.judge_failure && <Notice tone="warning">{call.judge_failure}</Notice>}
            {call.findings?.map((finding, j) => <Titled key={j} note={finding.reason}><strong>{finding.rule}</strong> {finding.lifted_by ? <Badge>lifted by a grant</Badge> : <State of={finding.verdict} />}</Titled>)}
          </Card>
        ))}
      </div>
    </>
  );
}

function Grants() {
  const grants = usePaged((cursor) => must(api.GET("/api/v1/grants", { params: { query: { cursor } } })), [], { live: true });
  const revoke = (id: string) => must(api.DELETE("/api/v1/grants/{id}", { params: { path: { id } } })).then(grants.reload);
  return (
    <>
      <Toolbar lead="What you have allowed or refused ahead of time. A grant never lifts a rule that blocks." />
      <Loaded state={grants}>
        {(rows) => (
          <Table label="Grants" rows={rows} rowKey={(grant) => grant.id} empty={<Empty icon="shield" title="No grants">Approve a call for a conversation, for a while or always, and it is listed here.</Empty>} columns={[
            { title: "Covers", cell: (grant) => <Titled note={grant.refuses ? "Refused instead of asking" : `Lifts ${grant.rules.join(", ")}`}><Markdown text={grant.covers} /></Titled> },
            { title: "Holds", cell: (grant) => grant.lasts },
            { title: "Given", cell: (grant) => <Time at={grant.created_at} /> },
            { title: "", cell: (grant) => <Remove verb="Revoke" name="this grant" result="You will be asked about such calls again." onConfirm={() => revoke(grant.id)} /> },
          ]} />
        )}
      </Loaded>
    </>
  );
}
