import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Card, type Column, Form, href, Loaded, Notice, Select, Table, TextArea, TextField, Time, useData } from "../../ui";
import { Section, State, Stats, Titled, Toolbar, useFields } from "../parts";

type Call = Schema<"PastCall">;

export function Backtest() {
  const rules = useData(() => must(api.GET("/api/v1/rules/file")), []);
  return (
    <>
      <Toolbar lead="See which of your last 500 calls a change would have treated differently. No tool runs, and no file is saved." />
      <Loaded state={rules}>{({ text }) => <Trial rules={text} />}</Loaded>
    </>
  );
}

const kinds = [{ value: "rules", label: "Changed rules" }, { value: "policy", label: "A Cedar policy" }];

function Trial({ rules }: { rules: string }) {
  const [values, field] = useFields({ kind: "rules", rules, name: "new.cedar", policy: "", judge: "0" });
  const [report, setReport] = useState<Schema<"BacktestReport">>();
  async function run(): Promise<void> {
    setReport(undefined);
    const body = values.kind === "rules" ? { rules: values.rules, judge_calls: Number(values.judge) } : { policies: [{ name: values.name, text: values.policy }] };
    setReport(await must(api.POST("/api/v1/rules/backtest", { body })));
  }
  return (
    <>
      <Card>
        <Form submit="Backtest" onSubmit={run}>
          <Select label="Try" options={kinds} {...field("kind")} />
          {values.kind === "rules" ? (
            <>
              <TextArea label="Rules" mono rows={8} {...field("rules")} />
              <TextField label="Calls to the judge, at most" type="number" min={0} max={200} hint="A rule in your own words takes a model to decide. Its answers are kept." {...field("judge")} />
            </>
          ) : (
            <>
              <TextField label="File" required mono hint="It takes the place of a file of this name in policies/." {...field("name")} />
              <TextArea label="Policy" mono rows={8} {...field("policy")} />
            </>
          )}
        </Form>
      </Card>
      <div class="stack" aria-live="polite">{report && <Report report={report} />}</div>
    </>
  );
}

const verdict = (of: string, rules?: string[] | null) => <Titled note={rules?.join(", ")}><State of={of} /></Titled>;
const columns: Column<Call>[] = [
  { title: "Call", cell: (call) => <Titled note={call.conversation}><a class="two-lines" href={href("runs", call.run_id)}>{call.summary}</a></Titled> },
  { title: "When", cell: (call) => <Time at={call.at} /> },
  { title: "Was", cell: (call) => verdict(call.was, call.was_rules) },
];

function Report({ report: { calls, changed, undecided, judge_calls, judge_failure } }: { report: Schema<"BacktestReport"> }) {
  const list = (title: string, rows: Call[], last: Column<Call>) => rows.length > 0 && (
    <Section title={title}><Table label={title} rows={rows} rowKey={(call) => call.run_id + call.at} empty="None" columns={[...columns, last]} /></Section>
  );
  return (
    <>
      <Stats stats={{ "Calls tried": calls, Different: changed.length, "Left to the judge": undecided.length, "Calls to the judge": judge_calls }} />
      {judge_failure && <Notice tone="warning">The judge gave no answer: {judge_failure}</Notice>}
      {list("Treated differently", changed, { title: "Would be", cell: (call) => verdict(call.now, call.now_rules) })}
      {list("Only the judge can say", undecided, { title: "Open", cell: (call) => call.needs_judge?.join(", ") })}
    </>
  );
}
