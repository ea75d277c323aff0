import { api, must, type Schema } from "../../api/client";
import { randomId } from "../../api/conversations";
import { Button, Card, Checkbox, Diff, Empty, Facts, Fold, Form, href, Loaded, navigate, Notice, Page, Select, Table, TextArea, TextField, useAction, useData } from "../../ui";
import { Opener, Remove, Section, State, Titled, Toolbar, useFields, useReloadWhile } from "../parts";
import { secretParams, storeSecret } from "../parts/secrets";
import { SignInElsewhere } from "./SignInElsewhere";

type Server = Schema<"MCPServer">;

const serverHref = (name: string) => href("integrations", "mcp", name);
const linesOf = (text: string) => text.split("\n").map((line) => line.trim()).filter(Boolean);

export function Servers() {
  const servers = useData(async () => (await must(api.GET("/api/v1/mcp/servers"))).items, []);
  useReloadWhile(servers.data?.some(({ state }) => state === "starting"), servers.reload);
  return (
    <>
      <Toolbar lead="Their tools pass the same guard as Holdfast's own."><Opener text="Add a server" icon="plus" kind="primary">{() => <NewServer />}</Opener></Toolbar>
      <Loaded state={servers}>
        {(rows) => (
          <Table label="MCP servers" rows={rows} rowKey={(server) => server.name} empty={<Empty icon="tool" title="No MCP servers">Pick one from <a href={href("integrations")}>the catalogue</a>, or add your own.</Empty>} columns={[
            { title: "Server", cell: (server) => <Titled note={server.runs}><a href={serverHref(server.name)}>{server.name}</a></Titled> },
            { title: "State", cell: (server) => <State of={server.state} /> },
            { title: "Tools", cell: ({ tools }) => <>{tools.length} {tools.some(({ change }) => change) && <State of="changed" />}</> },
          ]} />
        )}
      </Loaded>
    </>
  );
}

function NewServer() {
  const [{ name, way, url, token, command, args, env }, field] = useFields({ name: "", way: "url", url: "", token: "", command: "", args: "", env: "" });
  async function add(): Promise<void> {
    // A name of its own, so that a refused server cannot replace the token of one that works. No skill can read its scope.
    const secret = way === "url" && token ? `channel:mcp:tokens/${randomId(4)}` : undefined;
    if (secret) await storeSecret(secret, token);
    const variables = Object.fromEntries(linesOf(env).map((line) => line.split(/=(.*)/)).map(([key = "", value = ""]) => [key.trim(), value]));
    const body = way === "url" ? { name, url, token: secret && `vault:${secret}` } : { name, command, args: linesOf(args), env: variables };
    try {
      navigate(serverHref((await must(api.POST("/api/v1/mcp/servers", { body }))).name));
    } catch (error) {
      if (secret) await api.DELETE("/api/v1/vault/{scope}/{key}", { params: secretParams(secret) });
      throw error;
    }
  }
  return (
    <Form submit="Test and add" onSubmit={add}>
      <TextField label="Name" required mono {...field("name")} />
      <Select label="It is" options={[{ value: "url", label: "At an address" }, { value: "command", label: "A program on the gateway's machine" }]} {...field("way")} />
      {way === "url" ? (
        <>
          <TextField label="Address" type="url" required mono {...field("url")} />
          <TextField label="Token" type="password" hint="Kept in the vault. Leave it empty if the server has a sign-in, or needs none." {...field("token")} />
        </>
      ) : (
        <>
          <TextField label="Program" required mono placeholder="npx" {...field("command")} />
          <TextArea label="Arguments" mono rows={2} hint="One on each line." {...field("args")} />
          <TextArea label="Environment" mono rows={2} hint="NAME=VALUE on each line. Give a secret as vault:SCOPE/KEY." {...field("env")} />
        </>
      )}
    </Form>
  );
}

export function ServerPage({ name }: { name: string }) {
  const params = { path: { name } };
  const server = useData(() => must(api.GET("/api/v1/mcp/servers/{name}", { params })), [name]);
  useReloadWhile(server.data?.state === "starting", server.reload);
  const remove = () => must(api.DELETE("/api/v1/mcp/servers/{name}", { params })).then(() => navigate(href("integrations", "mcp")));
  const signIn = (kind?: "primary") => <Opener text="Sign in" title={`Sign in to ${name}`} kind={kind}>{(close) => <Login name={name} done={() => { close(); server.reload(); }} />}</Opener>;
  const signOut = () => must(api.DELETE("/api/v1/mcp/servers/{name}/login", { params })).then(server.reload);
  const actions = server.data && (
    <>
      <Button onClick={() => must(api.POST("/api/v1/mcp/servers/{name}/restart", { params })).finally(server.reload)}>Restart</Button>
      <Remove name={name} result="The agent loses its tools." onConfirm={remove} />
    </>
  );
  return (
    <Page title={name} back={{ href: href("integrations", "mcp"), title: "MCP servers" }} actions={actions}>
      <Loaded state={server}>
        {(shown) => (
          <>
            {shown.problem && <Notice tone="warning">{shown.problem}</Notice>}
            <Card>
              <Facts facts={{ State: <State of={shown.state} />, Runs: <code>{shown.runs}</code>, Restarts: shown.restarts || undefined }} />
              {shown.state === "needs_sign_in" ? <div class="row">{signIn("primary")}</div> : /^https?:/.test(shown.runs) && (
                <Fold summary="If it uses OAuth"><div class="row">{signIn()}<Button onClick={signOut}>Forget the sign-in</Button></div></Fold>
              )}
            </Card>
            <Tools server={shown} changed={server.reload} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Login({ name, done }: { name: string; done(): void }) {
  const params = { path: { name } };
  const login = useData(() => must(api.POST("/api/v1/mcp/servers/{name}/login", { params })), [name]);
  const finish = (url = "") => must(api.PUT("/api/v1/mcp/servers/{name}/login", { params, body: { url } })).then(done);
  return <Loaded state={login}>{({ url }) => <SignInElsewhere url={url} finish={finish} />}</Loaded>;
}

function Tools({ server, changed }: { server: Server; changed(): void }) {
  const params = { path: { name: server.name } };
  const marks = server.read_only ?? [];
  const mark = useAction((tools: string[]) => must(api.PUT("/api/v1/mcp/servers/{name}/read-only", { params, body: { tools } })).finally(changed));
  const accept = (tool: string) => must(api.POST("/api/v1/mcp/servers/{name}/accept", { params, body: { tools: [tool] } })).then(changed);
  return (
    <Section title="Tools">
      <p class="muted">{server.tools.length ? "A tool counts as a write to the outside until you say that it only reads. The server's own word is not enough." : "It offers none at present."}</p>
      {server.tools.map(({ own_name: tool, description, read_only: reads, claims_read_only: claims, change }) => (
        <div key={tool} class="card stack tight" role="group" aria-label={tool}>
          <div class="row">
            <code class="grow">{tool}</code>
            <Checkbox label={reads && !marks.includes(tool) ? "Only reads, by a pattern in the config" : "Only reads"} value={reads || marks.includes(tool)} disabled={reads && !marks.includes(tool)}
              onChange={(on) => mark.run(on ? [...marks, tool] : marks.filter((other) => other !== tool))} />
          </div>
          {description && <small class="plain">{description}</small>}
          {claims && <small>The server says that it only reads.</small>}
          {change && (
            <>
              <Notice tone="warning">Its definition has changed, so each call asks until you accept that.</Notice>
              <Diff text={change} />
              <div class="row"><Button onClick={() => accept(tool)}>Accept the change</Button></div>
            </>
          )}
        </div>
      ))}
      {server.skipped?.map((why) => <Notice key={why}>{why}</Notice>)}
    </Section>
  );
}
