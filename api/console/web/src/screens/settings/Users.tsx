import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Button, Card, Checkbox, Dialog, Form, href, Loaded, navigate, Page, Select, Table, TextField, toast, useData, usePaged } from "../../ui";
import { costOf, formatCount, formatDollars, isAdmin, listOf, Opener, Remove, Section, ShownOnce, State, Stats, Titled, tokensOf, Toolbar, useFields } from "../parts";

type User = Schema<"UserDetails">;

const roles = [{ value: "user", label: "Member" }, { value: "child", label: "Child: chat only" }, { value: "admin", label: "Admin: everything" }] as const;
const zones = Intl.supportedValuesOf("timeZone");
const userHref = (id: string) => href("people", "users", id);

function budgetOf({ max_tokens_per_day: tokens, max_cost_per_day: cost }: Schema<"User">): string {
  return [tokens && `${formatCount(tokens)} tokens`, cost && formatDollars(cost)].filter(Boolean).join(" or ") || "No limit";
}

export function Users() {
  const users = usePaged((cursor) => must(api.GET("/api/v1/users", { params: { query: { cursor } } })), []);
  return (
    <>
      <Toolbar lead="Everyone has their own conversations, memory and files."><Opener text="Add a user" icon="plus" kind="primary">{() => <NewUser />}</Opener></Toolbar>
      <Loaded state={users}>
        {(rows) => (
          <Table label="Users" rows={rows} rowKey={(user) => user.id} empty="No users" columns={[
            { title: "User", cell: (user) => <Titled note={user.name && user.id}><a href={userHref(user.id)}>{user.name || user.id}</a></Titled> },
            { title: "Role", cell: (user) => <State of={user.suspended ? "suspended" : user.role === "user" ? "member" : user.role} /> },
            { title: "Daily budget", cell: budgetOf },
          ]} />
        )}
      </Loaded>
    </>
  );
}

function NewUser() {
  const [body, field] = useFields({ id: "", name: "", role: "user" as User["role"] });
  return (
    <Form submit="Add the user" onSubmit={async () => navigate(userHref((await must(api.POST("/api/v1/users", { body }))).id))}>
      <TextField label="Id" required mono placeholder="sam" hint="Lower-case letters, digits and dashes. It cannot be changed." {...field("id")} />
      <TextField label="Name" {...field("name")} />
      <Select label="Role" options={roles} {...field("role")} />
    </Form>
  );
}

function Today({ user }: { user: User }) {
  const against = (shown: string, used: number, limit: number, limitShown: string) =>
    limit ? <>{shown} <small>of {limitShown}</small><meter value={used} max={limit} high={limit * 0.8} optimum={0} aria-label="Share of the budget used" /></> : shown;
  const tokens = tokensOf(user.today);
  return (
    <Stats stats={{
      "Tokens today": against(formatCount(tokens), tokens, user.max_tokens_per_day, formatCount(user.max_tokens_per_day)),
      "Cost today": against(costOf(user.today), user.today.cost, user.max_cost_per_day, formatDollars(user.max_cost_per_day)),
    }} />
  );
}

export function Profile() {
  const me = useData(() => must(api.GET("/api/v1/me")), []);
  return <Loaded state={me}>{(user) => <><Today user={user} /><Card title="Your profile"><ProfileForm user={user} /></Card>{user.id === "owner" && isAdmin() && <Password />}</>}</Loaded>;
}

function Password() {
  const [body, field] = useFields({ password: "" });
  async function save(): Promise<void> {
    const { in_use: inUse } = await must(api.PUT("/api/v1/password", { body }));
    field("password").onChange("");
    toast(inUse ? "The password is set." : "Saved. It works once gateway.auth.mode is password, after a restart.");
  }
  return (
    <Card title="Password">
      <Form submit="Set the password" onSubmit={save}>
        <TextField label="New password" type="password" required hint="At least 10 characters. Whoever used the old one is signed out." {...field("password")} />
      </Form>
    </Card>
  );
}

function ProfileForm({ user }: { user: User }) {
  const [{ name, timezone }, field] = useFields({ name: user.name, timezone: user.timezone });
  const isOwner = user.id === "owner";
  return (
    <Form submit="Save" onSubmit={() => must(api.PATCH("/api/v1/me", { body: isOwner ? { name } : { name, timezone } })).then(() => toast("Saved"))}>
      <div class="columns">
        <TextField label="Name" {...field("name")} />
        <TextField label="Time zone" placeholder="The gateway's" suggestions={zones} disabled={isOwner} hint={isOwner && "Yours is timezone in the config."} {...field("timezone")} />
      </div>
    </Form>
  );
}

export function UserPage({ id }: { id: string }) {
  const params = { path: { id } };
  const found = useData(() => must(api.GET("/api/v1/users/{id}", { params })), [id]);
  const [invitation, setInvitation] = useState<Schema<"Invitation">>();
  const actions = found.data && id !== "owner" && (
    <>
      <Button onClick={async () => setInvitation(await must(api.POST("/api/v1/users/{id}/invitation", { params })))}>Invite</Button>
      <Remove name={id} result="Their runs and schedules stop, and the id is never used again. Their files and history stay." onConfirm={() => must(api.DELETE("/api/v1/users/{id}", { params })).then(() => navigate(href("people")))} />
    </>
  );
  return (
    <Page title={found.data?.name || id} back={{ href: href("people"), title: "Users" }} actions={actions}>
      <Loaded state={found}>
        {(user) => <><Today user={user} /><Card title="Rights and budgets"><Rights user={user} saved={found.reload} /></Card><Identities user={user} changed={found.reload} /></>}
      </Loaded>
      {invitation && (
        <Dialog title={`Invite ${id}`} onClose={() => setInvitation(undefined)}>
          <ShownOnce value={invitation.code}>They enter this code at {location.origin}, under “I have an invitation”. It works once, until {new Date(invitation.expires_at).toLocaleDateString()}.</ShownOnce>
        </Dialog>
      )}
    </Page>
  );
}

function Rights({ user, saved }: { user: User; saved(): void }) {
  const { role, suspended, can_exec_commands, can_install_software, can_use_browser, requires_admin_approval } = user;
  const [rights, right] = useFields({ role, suspended, can_exec_commands, can_install_software, can_use_browser, requires_admin_approval });
  const [typed, field] = useFields({
    tokens: String(user.max_tokens_per_day || ""), cost: String(user.max_cost_per_day || ""), skills: user.skills?.join(", ") ?? "", folders: user.folders?.join(", ") ?? "",
  });
  const isOwner = user.id === "owner";
  async function save(): Promise<void> {
    const budgets = { max_tokens_per_day: Number(typed.tokens), max_cost_per_day: Number(typed.cost) };
    const body = isOwner ? budgets : { ...budgets, ...rights, skills: listOf(typed.skills), folders: listOf(typed.folders) };
    await must(api.PATCH("/api/v1/users/{id}", { params: { path: { id: user.id } }, body }));
    toast("Saved");
    saved();
  }
  return (
    <Form submit="Save" onSubmit={save}>
      <div class="columns">
        {!isOwner && <Select label="Role" options={roles} {...right("role")} />}
        <TextField label="Tokens a day" type="number" min={0} step={1} placeholder="No limit" {...field("tokens")} />
        <TextField label="US dollars a day" type="number" min={0} placeholder="No limit" {...field("cost")} />
      </div>
      {rights.role !== "admin" && (
        <div class="columns">
          {rights.role === "user" && <TextField label="Skills" mono placeholder="None" hint="Their names, with commas between." {...field("skills")} />}
          <TextField label="Folders" mono placeholder="None" {...field("folders")} />
        </div>
      )}
      {!isOwner && (
        <div class="stack tight">
          {rights.role === "user" && (
            <>
              <Checkbox label="May run commands" {...right("can_exec_commands")} />
              <Checkbox label="May install software" {...right("can_install_software")} />
              <Checkbox label="May use the browser" {...right("can_use_browser")} />
            </>
          )}
          {rights.role !== "admin" && <Checkbox label="An admin answers their approvals" {...right("requires_admin_approval")} />}
          <Checkbox label="Suspended" hint="Locks them out, and stops their runs." {...right("suspended")} />
        </div>
      )}
    </Form>
  );
}

function Identities({ user, changed }: { user: User; changed(): void }) {
  const [body, field] = useFields({ channel: "", identifier: "" });
  const path = { id: user.id };
  const form = (close: () => void) => (
    <Form submit="Link it" onSubmit={() => must(api.POST("/api/v1/users/{id}/identities", { params: { path }, body })).then(close).then(changed)}>
      <TextField label="Where" required mono suggestions={["telegram", "tailscale", "proxy"]} {...field("channel")} />
      <TextField label="Who they are there" required mono {...field("identifier")} />
    </Form>
  );
  return (
    <Section title="Identities" actions={<Opener text="Link an identity" icon="plus">{form}</Opener>}>
      <Table label="Identities" rows={user.identities ?? []} rowKey={(row) => `${row.channel} ${row.identifier}`} empty="No chat or proxy account is linked" columns={[
        { title: "Identity", cell: (row) => <Titled note={row.channel}>{row.identifier}</Titled> },
        { title: "", cell: (query) => <Remove verb="Unlink" name={query.identifier} result="That account is refused from now on." onConfirm={() => must(api.DELETE("/api/v1/users/{id}/identities", { params: { path, query } })).then(changed)} /> },
      ]} />
    </Section>
  );
}
