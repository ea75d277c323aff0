import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Button, Card, confirm, Form, Notice, Page, Select, Table, TextField } from "../../ui";
import { State, Titled, useFields } from "../parts";

type Source = Schema<"ImportRequest">["source"];

const sources: { value: Source; label: string }[] = [
  { value: "openclaw", label: "OpenClaw" }, { value: "carapace", label: "Carapace" }, { value: "zeroclaw", label: "ZeroClaw" }, { value: "skynet", label: "Skynet" },
  { value: "openviber", label: "OpenViber" },
];

export default function Import() {
  const [request, field] = useFields<{ source: Source; from: string }>({ source: "openclaw", from: "" });
  const [report, setReport] = useState<Schema<"ImportReport">>();
  async function run(body: Schema<"ImportRequest">): Promise<void> {
    setReport(undefined);
    setReport(await must(api.POST("/api/v1/imports", { body })));
  }
  async function resume(): Promise<void> {
    const text = "Stop the agent that they came from first, or both will run the same jobs and take each other's messages.";
    if (await confirm({ title: "Start the imported jobs and channels?", text, action: "Start them" })) setReport(await must(api.POST("/api/v1/imports/resume")));
  }
  return (
    <Page title="Import" actions={<Button onClick={resume}>Resume what is paused</Button>}>
      <Card title="Move in from another agent">
        <Form submit="Preview" onSubmit={() => run({ ...request, dry_run: true })}>
          <Select label="From" options={sources} {...field("source")} />
          <TextField label="Its folder" mono hint="On the gateway's machine. Leave it empty for the usual one. Nothing in it is changed." {...field("from")} />
        </Form>
      </Card>
      {report?.dry_run && (
        <div class="row spread">
          <Notice tone="warning">Nothing has changed yet. An import from {report.from} would do this.</Notice>
          <Button kind="primary" onClick={() => run({ source: report.source as Source, from: report.from })}>Import it</Button>
        </div>
      )}
      {report && (
        <Table label="Report" rows={(report.items ?? []).map((item, i) => ({ ...item, i }))} rowKey={({ i }) => i} empty="There was nothing to do" columns={[
          { title: "What", cell: ({ name, detail }) => <Titled note={detail}>{name}</Titled> },
          { title: "Kind", cell: ({ kind }) => kind },
          { title: "Outcome", cell: ({ outcome }) => <State of={outcome} /> },
        ]} />
      )}
    </Page>
  );
}
