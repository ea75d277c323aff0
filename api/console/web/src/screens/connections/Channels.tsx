import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Button, Empty, Form, Loaded, Markdown, Notice, Page, Select, Table, TextField, Time, useData } from "../../ui";
import { listOf, Opener, Remove, Section, State, Titled, Toolbar, useFields, useRefresh } from "../parts";
import { AddIntegration, useCatalogue } from "./Catalogue";
import { UserSelect } from "./UserSelect";

type Pairing = Schema<"ChannelPairing">;

export default function Channels() {
  const state = useData(async () => {
    const [channels, pairings] = await Promise.all([must(api.GET("/api/v1/channels")), must(api.GET("/api/v1/channels/pairings"))]);
    return { channels: channels.items, pairings: pairings.items };
  }, []);
  useRefresh(state.reload);
  const remove = (name: string) => must(api.DELETE("/api/v1/channels/{name}", { params: { path: { name } } })).finally(state.reload);
  return (
    <Page title="Channels">
      <Toolbar lead="Talk to the agent from a chat app or by mail.">
        {Boolean(state.data?.channels.length) && <Opener text="Check the channels" icon="pulse">{() => <Doctor />}</Opener>}
        <Opener text="Add a channel" icon="plus" kind="primary">{(close) => <NewChannel added={state.reload} close={close} />}</Opener>
      </Toolbar>
      <Loaded state={state}>
        {({ channels, pairings }) => (
          <>
            <Table label="Channels" rows={channels} rowKey={(channel) => channel.name} empty={<Empty icon="chat" title="No channels">Add Telegram, Matrix, Slack or another. Nobody can talk until you let them.</Empty>} columns={[
              { title: "Channel", cell: ({ title, problem, detail, elsewhere }) => <Titled note={[problem, detail, elsewhere && "Another gateway holds it."].filter(Boolean).join(" ")}>{title}</Titled> },
              { title: "State", cell: (channel) => <State of={channel.state} /> },
              { title: "Since", cell: (channel) => <Time at={channel.since} /> },
              { title: "", cell: ({ name, title, state }) => state !== "off" && (
                <Remove name={title} result="It is switched off, and its stored secrets are deleted. Its conversations stay." onConfirm={() => remove(name)} />
              ) },
            ]} />
            {channels.length > 0 && <Pairings rows={pairings} decided={state.reload} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Pairings({ rows, decided }: { rows: Pairing[]; decided(): void }) {
  const reject = ({ code }: Pairing) => must(api.POST("/api/v1/channels/pairings/{code}/reject", { params: { path: { code } } })).finally(decided);
  return (
    <Section title="Asking to talk">
      <Table label="Pairing requests" rows={rows} rowKey={(pairing) => pairing.code} empty={<p class="muted">Nobody is waiting. Someone new who writes gets a code, and appears here with it.</p>} columns={[
        { title: "Sender", cell: ({ name, sender, channel }) => <Titled note={name && `Goes by “${name}”`}>{sender} on {channel}</Titled> },
        { title: "Code", cell: (pairing) => <code>{pairing.code}</code> },
        { title: "Expires", cell: (pairing) => <Time at={pairing.expires_at} /> },
        { title: "", cell: (pairing) => (
          <div class="row end">
            <Opener text="Let in" title={`Let in ${pairing.sender}`}>{() => <Approve pairing={pairing} done={decided} />}</Opener>
            <Button kind="danger" label={`Refuse ${pairing.sender}`} onClick={() => reject(pairing)}>Refuse</Button>
          </div>
        ) },
      ]} />
    </Section>
  );
}

function Approve({ pairing: { code }, done }: { pairing: Pairing; done(): void }) {
  const [body, field] = useFields({ user: "" });
  return (
    <Form submit="Let them talk" onSubmit={() => must(api.POST("/api/v1/channels/pairings/{code}/approve", { params: { path: { code } }, body })).then(done)}>
      <p>A name proves nothing. Check that the person you mean was given the code <code>{code}</code>.</p>
      <UserSelect label="Whose account it is" hint="They act with all of this user's rights." {...field("user")} />
    </Form>
  );
}

function Doctor() {
  const checkups = useData(async () => (await must(api.POST("/api/v1/channels/doctor"))).items, []);
  return (
    <Loaded state={checkups}>
      {(all) => all.map(({ name, title, account, findings }) => (
        <Notice key={name} tone={findings?.length ? "warning" : "success"}>
          <strong>{title}</strong>{account && `, as ${account}`}
          {findings?.length ? findings.map((finding) => <Markdown key={finding} text={finding} />) : ": all is well."}
        </Notice>
      ))}
    </Loaded>
  );
}

function NewChannel({ added, close }: { added(): void; close(): void }) {
  const catalogue = useCatalogue();
  const [name, setName] = useState("telegram");
  return (
    <Loaded state={catalogue}>
      {(all) => {
        const chats = all.filter(({ category, route }) => category === "chat" && route === "builtin");
        const entry = chats.find((chat) => chat.name === name);
        const options = new Map([...chats.map((chat) => [chat.name, chat.title] as const), ["matrix", "Matrix"]]);
        return (
          <>
            <Select label="Service" options={[...options].map(([value, label]) => ({ value, label }))} value={name} onChange={setName} />
            {entry ? <AddIntegration key={name} entry={entry} added={added} close={close} /> : <Matrix done={() => { added(); close(); }} />}
          </>
        );
      }}
    </Loaded>
  );
}

/** The catalogue has no test call for Matrix, since signing in makes a device. */
function Matrix({ done }: { done(): void }) {
  const [{ password, senders, ...settings }, field] = useFields({ homeserver: "", user_id: "", password: "", senders: "" });
  const allowed = senders.trim() ? listOf(senders) : undefined;
  const add = () => must(api.POST("/api/v1/channels", { body: { name: "matrix", settings: { ...settings, enabled: true, allowed_users: allowed }, secrets: { password } } })).then(done);
  return (
    <Form submit="Add" onSubmit={add}>
      <TextField label="Homeserver" type="url" required mono placeholder="https://matrix.example.com" {...field("homeserver")} />
      <TextField label="The agent's account" required mono placeholder="@agent:example.com" {...field("user_id")} />
      <TextField label="Its password" type="password" required hint="Kept in the vault." {...field("password")} />
      <TextField label="Your own account (optional)" mono hint="Without one, whoever writes gets a pairing code." {...field("senders")} />
    </Form>
  );
}
