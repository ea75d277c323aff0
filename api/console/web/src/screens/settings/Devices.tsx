import { useState } from "preact/hooks";
import { api, must, type Schema, session } from "../../api/client";
import { Button, Checkbox, Empty, Form, Loaded, Select, Table, TextField, Time, useData, usePaged } from "../../ui";
import { isAdmin, Opener, Remove, ShownOnce, State, Titled, Toolbar, useFields, useRefresh } from "../parts";

type Device = Schema<"Device">;

const byId = (id: string) => ({ params: { path: { id } } });

/** The fields that say whose a token or device is, and what it may do. */
function useAccess(initial: string[]) {
  const [access, field] = useFields({ user: session.value?.id ?? "", scopes: initial });
  const users = useData(() => must(api.GET("/api/v1/users")), []);
  const scope = (name: string, label: string) => (
    <Checkbox label={label} value={access.scopes.includes(name)} onChange={(on) => field("scopes").onChange(on ? [...access.scopes, name] : access.scopes.filter((other) => other !== name))} />
  );
  const fields = (
    <>
      <Select label="Acts as" options={users.data?.items.map((user) => user.id) ?? [access.user]} {...field("user")} />
      <div class="stack tight">{scope("read", "Read")}{scope("write", "Chat and change things")}{scope("approvals", "Answer approvals")}{scope("admin", "Administer Holdfast")}</div>
    </>
  );
  return [access, fields] as const;
}

export function Devices() {
  const devices = usePaged((cursor) => must(api.GET("/api/v1/devices", { params: { query: { cursor } } })), []);
  useRefresh(devices.reload);
  const nameOf = (device: Device) => device.name || device.client_id || device.id.slice(0, 12);
  function actions(device: Device) {
    const done = (close: () => void) => () => { close(); devices.reload(); };
    const { request } = device;
    return request ? isAdmin() && (
      <div class="row">
        <Opener text="Pair" title={`Pair ${nameOf(device)}`} kind="primary">{(close) => <Pair request={request} device={device} done={done(close)} />}</Opener>
        <Button onClick={() => must(api.DELETE("/api/v1/device-requests/{id}", byId(request))).then(devices.reload)}>Refuse</Button>
      </div>
    ) : (
      <div class="row">
        <Opener text="Rename" title={`Rename ${nameOf(device)}`}>{(close) => <Rename device={device} done={done(close)} />}</Opener>
        <Remove name={nameOf(device)} result="It is disconnected, and must be paired again." onConfirm={() => must(api.DELETE("/api/v1/devices/{id}", byId(device.id))).then(devices.reload)} />
      </div>
    );
  }
  return (
    <>
      <Toolbar lead="Apps that sign in with a key of their own." />
      <Loaded state={devices}>
        {(rows) => (
          <Table label="Devices" rows={rows} rowKey={(device) => device.request ?? device.id} empty={<Empty icon="users" title="No devices">Point an OpenClaw app at this gateway, and its request to pair appears here.</Empty>} columns={[
            { title: "Device", cell: (device) => <Titled note={[device.platform, device.address, device.id.slice(0, 12)].filter(Boolean).join(" · ")}>{nameOf(device)}</Titled> },
            { title: "User", cell: (device) => device.user ?? <State of="waiting" /> },
            { title: "May", cell: (device) => device.scopes?.join(", ") },
            { title: "Since", cell: (device) => <Time at={device.since} /> },
            { title: "", cell: actions },
          ]} />
        )}
      </Loaded>
    </>
  );
}

function Pair({ request, device, done }: { request: string; device: Device; done(): void }) {
  const [body, fields] = useAccess(device.scopes?.filter((scope) => scope !== "admin") ?? []);
  return (
    <Form submit="Pair it" disabled={body.scopes.length === 0} onSubmit={() => must(api.POST("/api/v1/device-requests/{id}", { ...byId(request), body })).then(done)}>
      <p>A device chooses its own name. Pair it only if it is at {device.address} and shows the request <code>{request}</code>.</p>
      {fields}
    </Form>
  );
}

function Rename({ device, done }: { device: Device; done(): void }) {
  const [body, field] = useFields({ name: device.name });
  return <Form submit="Save" onSubmit={() => must(api.PATCH("/api/v1/devices/{id}", { ...byId(device.id), body })).then(done)}><TextField label="Name" required {...field("name")} /></Form>;
}

export function Tokens() {
  const tokens = usePaged((cursor) => must(api.GET("/api/v1/tokens", { params: { query: { cursor } } })), []);
  return (
    <>
      <Toolbar lead="Keys with which scripts and apps sign in.">{isAdmin() && <Opener text="New token" icon="plus" kind="primary">{() => <NewToken issued={tokens.reload} />}</Opener>}</Toolbar>
      <Loaded state={tokens}>
        {(rows) => (
          <Table label="Tokens" rows={rows} rowKey={(token) => token.id} empty={<Empty icon="key" title="No tokens">Give each script its own, so that you can revoke it alone.</Empty>} columns={[
            { title: "Token", cell: (token) => <Titled note={token.scopes?.join(", ")}>{token.name}</Titled> },
            { title: "User", cell: (token) => token.user },
            { title: "Expires", cell: (token) => (token.expires_at ? <Time at={token.expires_at} /> : "Never") },
            { title: "", cell: (token) => <Remove verb="Revoke" name={token.name} result="Whatever uses it is signed out at once." onConfirm={() => must(api.DELETE("/api/v1/tokens/{id}", byId(token.id))).then(tokens.reload)} /> },
          ]} />
        )}
      </Loaded>
    </>
  );
}

const lifetimes = [{ value: "7d", label: "In a week" }, { value: "90d", label: "In 90 days" }, { value: "365d", label: "In a year" }, { value: "", label: "Never" }];

function NewToken({ issued }: { issued(): void }) {
  const [values, field] = useFields({ name: "", expires_in: "90d" });
  const [access, fields] = useAccess(["read", "write"]);
  const [secret, setSecret] = useState("");
  async function issue(): Promise<void> {
    setSecret((await must(api.POST("/api/v1/tokens", { body: { ...values, ...access } }))).token);
    issued();
  }
  return secret ? <ShownOnce value={secret}>This is the token.</ShownOnce> : (
    <Form submit="Make the token" disabled={access.scopes.length === 0} onSubmit={issue}>
      <TextField label="What it is for" required {...field("name")} />
      {fields}
      <Select label="Expires" options={lifetimes} {...field("expires_in")} />
    </Form>
  );
}
