import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Button, Card, Facts, formatDuration, href, Icon, Loaded, Notice, Page, Table, toast, useData } from "../../ui";
import { formatCount, plural, State, Titled } from "../parts";

export default function Health() {
  const status = useData(() => must(api.GET("/api/v1/status")), []);
  return (
    <Page title="Health" actions={<Button onClick={status.reload}>Check again</Button>}>
      <Loaded state={status}>
        {({ problems, version }) => (
          <Card title="Gateway" actions={<small>Version {version}</small>}>
            {!problems?.length && <Notice tone="success"><Icon name="check" /> Everything that is configured is working.</Notice>}
            {problems?.map((problem, i) => <Notice key={i} tone="warning"><strong>{problem.component}</strong>{"\n"}{problem.message}</Notice>)}
          </Card>
        )}
      </Loaded>
      <Doctor />
      <Models />
      <Sandbox />
      <Journal />
    </Page>
  );
}

const severity = ["fail", "warn", "ok"];

function Doctor() {
  const [findings, setFindings] = useState<Schema<"DoctorFinding">[]>();
  async function examine(): Promise<void> {
    const { items } = await must(api.POST("/api/v1/doctor"));
    setFindings(items.sort((a, b) => severity.indexOf(a.level) - severity.indexOf(b.level)));
  }
  return (
    <Card title="Doctor" actions={<Button onClick={examine}>Try each part</Button>}>
      {!findings && <p class="muted">Tries the disk, the vault, models, channels, the tunnel and the service, and says how to mend what fails. It changes nothing.</p>}
      {findings && (
        <Table label="Findings" rows={findings} rowKey={({ part, message }) => part + message} empty="No findings" columns={[
          { title: "Part", cell: ({ part }) => part },
          { title: "Finding", cell: ({ message, fix }) => <Titled note={fix}>{message}</Titled> },
          { title: "Result", cell: ({ level }) => <State of={{ ok: "ok", warn: "degraded", fail: "failed" }[level]} /> },
        ]} />
      )}
    </Card>
  );
}

function Models() {
  const setup = useData(() => must(api.GET("/api/v1/models")), []);
  const [verdicts, setVerdicts] = useState<Schema<"ModelVerdict">[]>([]);
  const test = async () => setVerdicts((await must(api.POST("/api/v1/models/test", { body: {} }))).items);
  return (
    <Card title="Models" actions={<Button onClick={test}>Test them</Button>}>
      <Loaded state={setup}>
        {({ models }) => models?.map(({ role, name, problem }, i) => {
          const verdict = verdicts.find(({ model }) => model === name);
          const fault = problem || verdict?.error;
          return (
            <div key={i} class="row spread">
              <Titled note={fault}><span class="muted capital">{role}</span> <code>{name}</code></Titled>
              {fault ? <State of="failed" /> : verdict && <span><small>{formatDuration(verdict.duration_ms)}</small> <State of="ok" /></span>}
            </div>
          );
        })}
      </Loaded>
    </Card>
  );
}

function Sandbox() {
  const sandbox = useData(() => must(api.GET("/api/v1/sandbox")), []);
  return (
    <Card title="Sandbox">
      <Loaded state={sandbox}>
        {({ tier, reason, problem }) => (problem ? <Notice tone="warning">{problem}</Notice> : <Titled note={reason}>Commands run in <strong>{tier}</strong>.</Titled>)}
      </Loaded>
    </Card>
  );
}

function Journal() {
  const [report, setReport] = useState<Schema<"JournalReport">>();
  async function sign(): Promise<void> {
    const { runs, number } = await must(api.POST("/api/v1/journal/checkpoint"));
    toast(runs ? `Checkpoint ${number} covers ${plural(runs, "more run")}` : "Nothing has changed since the last checkpoint");
  }
  const actions = <><Button onClick={sign}>Sign a checkpoint</Button><Button kind="primary" onClick={async () => setReport(await must(api.POST("/api/v1/journal/verify")))}>Verify</Button></>;
  return (
    <Card title="Journal" actions={actions}>
      {!report && <p class="muted">Each step of each run is chained to the one before. Verifying finds any that was changed or removed.</p>}
      {report?.ok && <div role="status"><Notice tone="success"><Icon name="check" /> The journal is intact.</Notice></div>}
      {report && !report.ok && (
        <Notice tone="critical">
          <strong>The journal is damaged.</strong>
          <ul>
            {report.damage?.map(({ kind, run, seq, checkpoint }, i) => (
              <li key={i}>{run ? <a href={href("runs", run)}>Run {run}{seq ? `, step ${seq}` : ""}</a> : `Checkpoint ${checkpoint}`}: {kind.replace(/[_-]/g, " ")}</li>
            ))}
            {report.more_damage && <li>and more</li>}
          </ul>
        </Notice>
      )}
      {report && (
        <Facts facts={{
          Checked: `${plural(report.steps, "step")} of ${plural(report.runs, "run")}, and ${plural(report.checkpoints, "checkpoint")}`,
          "Not yet signed": plural(report.uncovered_runs, "run"), Erased: report.erased_runs ? formatCount(report.erased_runs) : "", "Public key": <code>{report.public_key}</code>,
        }} />
      )}
    </Card>
  );
}
