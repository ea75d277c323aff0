import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Empty, Fold, Form, Loaded, Notice, Select, Table, TextField, useData, usePaged } from "../../ui";
import { Opener, Remove, State, Titled, Toolbar, useFields } from "../parts";
import { SignInElsewhere } from "./SignInElsewhere";
import { UserSelect } from "./UserSelect";

type Account = Schema<"Account">;

const providers = [
  { value: "", label: "From the address, or the servers below" }, { value: "fastmail", label: "Fastmail" }, { value: "icloud", label: "iCloud" },
  { value: "gmail", label: "Gmail" }, { value: "outlook", label: "Outlook" },
];

function usesOf({ imap, smtp, caldav, has_ics: ics }: Account): string {
  return [imap && "Reads mail", smtp && "Sends mail", (caldav || ics) && "Calendar"].filter(Boolean).join(" · ");
}

export function Accounts() {
  const accounts = usePaged((cursor) => must(api.GET("/api/v1/accounts", { params: { query: { cursor } } })), []);
  const remove = (name: string) => must(api.DELETE("/api/v1/accounts/{name}", { params: { path: { name } } })).then(accounts.reload);
  return (
    <>
      <Toolbar lead="Mailboxes and calendars that the agent can use for their owner.">
        <Opener text="Add an account" icon="plus" kind="primary">{() => <NewAccount taken={accounts.data?.map(({ name }) => name) ?? []} changed={accounts.reload} />}</Opener>
      </Toolbar>
      <Loaded state={accounts}>
        {(rows) => (
          <Table label="Accounts" rows={rows} rowKey={(account) => account.name} empty={<Empty icon="file" title="No accounts">With one, the agent can read your mail and calendar, and send the replies that you approve.</Empty>} columns={[
            { title: "Account", cell: (account) => <Titled note={account.address}>{account.name} {account.needs_sign_in && <State of="needs_sign_in" />}</Titled> },
            { title: "User", cell: (account) => account.user },
            { title: "Does", cell: usesOf },
            { title: "", cell: ({ name, auth }) => (
              <div class="row end">
                {auth === "oauth" && <Opener text="Sign in" title={`Sign in to ${name}`}>{() => <Login name={name} changed={accounts.reload} />}</Opener>}
                <Opener text="Test" title={`Test ${name}`}>{() => <Test name={name} />}</Opener>
                <Remove name={name} result="Its secrets are deleted. The mail and events stay on their servers." onConfirm={() => remove(name)} />
              </div>
            ) },
          ]} />
        )}
      </Loaded>
    </>
  );
}

function NewAccount({ taken, changed }: { taken: string[]; changed(): void }) {
  const [{ name, client, secret, ...keys }, field] = useFields({
    name: "", user: "owner", address: "", provider: "", password: "", imap: "", smtp: "", caldav: "", ics: "", username: "", client: "", secret: "",
  });
  const [saved, setSaved] = useState<Account>();
  async function save(): Promise<void> {
    const oauth = client ? { client_id: client, client_secret: secret || undefined } : undefined;
    // The document leaves this body untyped, so that no validation error can quote it.
    const body = { ...Object.fromEntries(Object.entries(keys).filter(([, value]) => value)), oauth } as never;
    setSaved(await must(api.PUT("/api/v1/accounts/{name}", { params: { path: { name } }, body })));
    changed();
  }
  if (saved) return <><p>The account is saved.</p>{saved.needs_sign_in ? <Login name={saved.name} changed={changed} /> : <Test name={saved.name} />}</>;
  return (
    <Form submit={taken.includes(name) ? `Replace ${name}` : "Save and test"} onSubmit={save}>
      <div class="columns">
        <TextField label="Name" required mono placeholder="home" {...field("name")} />
        <UserSelect label="Whose it is" {...field("user")} />
      </div>
      <TextField label="Mail address" type="email" {...field("address")} />
      <TextField label="App password" type="password" hint="Kept in the vault." {...field("password")} />
      <Select label="Provider" options={providers} {...field("provider")} />
      <Fold summary="Servers and calendars">
        <TextField label="IMAP server" mono placeholder="mail.example.org" {...field("imap")} />
        <TextField label="SMTP server" mono placeholder="mail.example.org:587" {...field("smtp")} />
        <TextField label="CalDAV address" mono {...field("caldav")} />
        <TextField label="Address of an .ics file" type="password" {...field("ics")} />
        <TextField label="User name" hint="If it is not the mail address." {...field("username")} />
      </Fold>
      <Fold summary="OAuth, for Gmail or Outlook">
        <TextField label="Client id" mono hint="Of an application that you have registered with them." {...field("client")} />
        <TextField label="Client secret" type="password" {...field("secret")} />
      </Fold>
    </Form>
  );
}

function Test({ name }: { name: string }) {
  const test = useData(() => must(api.POST("/api/v1/accounts/{name}/test", { params: { path: { name } } })), [name]);
  return <Loaded state={test}>{({ checks }) => checks?.map(({ service, ok, detail }) => <Notice key={service} tone={ok ? "success" : "critical"}><strong>{service.toUpperCase()}</strong> {detail}</Notice>)}</Loaded>;
}

function Login({ name, changed }: { name: string; changed(): void }) {
  const params = { path: { name } };
  const login = useData(() => must(api.POST("/api/v1/accounts/{name}/sign-in", { params })), [name]);
  const [done, setDone] = useState(false);
  async function finish(redirect?: string): Promise<void> {
    const state = await must(api.POST("/api/v1/accounts/{name}/sign-in/finish", { params, body: { redirect } }));
    if (!state.done) throw new Error("The code has not been entered yet. Enter it there, then try again.");
    setDone(true);
    changed();
  }
  return done ? <Test name={name} /> : <Loaded state={login}>{(begun) => <SignInElsewhere {...begun} finish={finish} />}</Loaded>;
}
