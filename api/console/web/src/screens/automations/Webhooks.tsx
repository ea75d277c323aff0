import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Button, Card, Code, Empty, Facts, Fold, Form, href, Loaded, navigate, Notice, Page, Select, Table, TextArea, TextField, Time, toast, useData, usePaged } from "../../ui";
import { listOf, Opener, Remove, Section, ShownOnce, State, Titled, Toolbar, useFields } from "../parts";

type Webhook = Schema<"Webhook">;

const list = href("automations", "webhooks");
const loadSources = async () => (await must(api.GET("/api/v1/webhooks"))).items;
const stateOf = (source: Webhook) => <State of={source.problem ? "broken" : source.enabled ? "active" : "off"} />;

function useReceived(source?: string) {
  return usePaged((cursor) => must(api.GET("/api/v1/webhook-deliveries", { params: { query: { source, cursor, limit: 20 } } })), [source], { live: true });
}

export function Webhooks() {
  const sources = useData(loadSources, []);
  const received = useReceived();
  const empty = <Empty icon="bolt" title="No webhooks yet">A webhook lets a service such as GitHub or Stripe start a run when something happens there.</Empty>;
  return (
    <>
      <Toolbar lead="Addresses at which other services can start a run.">
        <Opener text="New webhook" icon="plus" kind="primary">{() => <WebhookForm added={sources.reload} />}</Opener>
      </Toolbar>
      <Loaded state={sources}>
        {(rows) => (
          <Table label="Webhooks" rows={rows} rowKey={(source) => source.name} empty={empty} columns={[
            { title: "Source", cell: (source) => <Titled note={source.public_url ?? location.origin + source.path}><a href={href("automations", "webhooks", source.name)}>{source.name}</a></Titled> },
            { title: "Proof", cell: (source) => source.auth },
            { title: "State", cell: stateOf },
          ]} />
        )}
      </Loaded>
      {Boolean(sources.data?.length || received.data?.length) && <Received state={received} />}
    </>
  );
}

export function WebhookPage({ name }: { name: string }) {
  const found = useData(async () => (await loadSources()).find((source) => source.name === name) ?? null, [name]);
  const received = useReceived(name);
  const params = { path: { name } };
  async function test(): Promise<void> {
    const { outcome, reason } = await must(api.POST("/api/v1/webhooks/{name}/test", { params, body: {} }));
    toast(`The sample was ${outcome}. ${reason ?? ""}`);
    received.reload();
  }
  return (
    <Page title={name} back={{ href: list, title: "Webhooks" }}>
      <Loaded state={found}>
        {(source) => !source ? <Empty icon="search" title="There is no such webhook" /> : (
          <>
            {source.problem && <Notice tone="critical">{source.problem}</Notice>}
            <div class="row">
              <Button icon="play" onClick={test}>Send a sample</Button>
              {source.file && <Remove name={name} result="Its address stops working and its secret is deleted. Its runs stay." onConfirm={() => must(api.DELETE("/api/v1/webhooks/{name}", { params })).then(() => navigate(list))} />}
            </div>
            <Card>
              <Code value={source.public_url ?? location.origin + source.path} />
              <Facts facts={{ State: stateOf(source), Proof: source.auth, "Defined in": source.file ? <code>{source.file}</code> : <a href={href("config")}>the config</a> }} />
            </Card>
            <Received state={received} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Received({ state }: { state: ReturnType<typeof useReceived> }) {
  async function replay(run_id: string): Promise<void> {
    await must(api.POST("/api/v1/webhook-replays", { body: { run_id } }));
    toast("Running it again");
    state.reload();
  }
  return (
    <Section title="Recent deliveries">
      <Loaded state={state}>
        {(rows) => (
          <Table label="Recent deliveries" rows={rows} rowKey={(row) => `${row.at} ${row.run_id}`} empty="Nothing has arrived yet" columns={[
            { title: "Delivery", cell: (row) => <Titled note={row.reason}>{[row.source || "Unknown source", row.event].filter(Boolean).join(" · ")}</Titled> },
            { title: "Outcome", cell: (row) => <State of={row.outcome} /> },
            { title: "Arrived", cell: (row) => <Time at={row.at} /> },
            { title: "", cell: ({ run_id }) => run_id && <div class="row"><Button onClick={() => replay(run_id)}>Run again</Button><a href={href("runs", run_id)}>Open the run</a></div> },
          ]} />
        )}
      </Loaded>
    </Section>
  );
}

const schemes = [
  { value: "hmac-sha256", label: "An HMAC signature, as from GitHub" }, { value: "stripe", label: "Stripe's signature" }, { value: "gitlab", label: "GitLab's token" },
  { value: "standard-webhooks", label: "Standard Webhooks" }, { value: "bearer-token", label: "A bearer token" }, { value: "none", label: "Nothing: anyone can post" },
];

function WebhookForm({ added }: { added(): void }) {
  const [values, field] = useFields({ name: "", auth: "hmac-sha256", secret: "", instructions: "", events: "", conversation: "", tools: "" });
  const [made, setMade] = useState<Webhook>();
  async function add(): Promise<void> {
    const tools = values.tools.trim() ? listOf(values.tools) : undefined;
    setMade(await must(api.POST("/api/v1/webhooks", { body: { ...values, secret: values.auth === "none" ? "" : values.secret, events: listOf(values.events), tools } })));
    added();
  }
  if (made) {
    return <><p>Have the sender post to this address.</p><Code value={made.public_url ?? location.origin + made.path} />{made.secret && <ShownOnce value={made.secret}>Give the sender this secret.</ShownOnce>}</>;
  }
  return (
    <Form submit="Add the webhook" onSubmit={add}>
      <TextField label="Name" required mono placeholder="github" hint="It becomes the end of the address." {...field("name")} />
      <TextArea label="What the agent should do" rows={3} placeholder="Triage this issue, and tell me if it is urgent." {...field("instructions")} />
      <Select label="The sender proves itself with" options={schemes} {...field("auth")} />
      {values.auth !== "none" && <TextField label="Secret" type="password" required={values.auth === "stripe"} hint="Only if the sender issued one. Otherwise Holdfast makes it." {...field("secret")} />}
      <Fold summary="More options">
        <TextField label="Only these events" mono placeholder="issues, pull_request" {...field("events")} />
        <TextField label="Conversation" mono placeholder="{{issue.number}}" hint="Deliveries that fill this in alike share a conversation." {...field("conversation")} />
        <TextField label="Only these tools" mono {...field("tools")} />
      </Fold>
    </Form>
  );
}
