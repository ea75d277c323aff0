import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Badge, Button, type Data, Empty, Facts, Form, href, Loaded, Markdown, Notice, Select, TextField, useData } from "../../ui";
import { Opener, Section, Titled, useFields } from "../parts";
import { Outward } from "./SignInElsewhere";

export type Integration = Schema<"Integration">;

const routes = { builtin: "Built in", provider: "Model provider", mcp: "MCP server", composio: "Composio" };

export function useCatalogue(): Data<Integration[]> {
  return useData(async () => (await must(api.GET("/api/v1/integrations"))).items, []);
}

export function Catalogue() {
  const catalogue = useCatalogue();
  const [{ words, route }, field] = useFields({ words: "", route: "" });
  const matches = (entry: Integration) => {
    const text = [entry.name, entry.title, entry.category, entry.summary].join(" ").toLowerCase();
    return (!route || entry.route === route) && words.toLowerCase().split(/\s+/).every((word) => text.includes(word));
  };
  return (
    <>
      <div class="columns">
        <TextField label="Find a service" type="search" {...field("words")} />
        <Select label="Connects by" options={[{ value: "", label: "Any way" }, ...Object.entries(routes).map(([value, label]) => ({ value, label }))]} {...field("route")} />
      </div>
      <Loaded state={catalogue}>
        {(all) => {
          const found = all.filter(matches);
          if (found.length === 0) return <Empty icon="search" title="Nothing matches">Any service with an MCP server can be <a href={href("integrations", "mcp")}>added by its address</a>.</Empty>;
          return [...new Set(found.map(({ category }) => category))].map((category) => (
            <Section key={category} title={category.charAt(0).toUpperCase() + category.slice(1)}>
              <div class="tiles">{found.map((entry) => entry.category === category && <Tile key={entry.name} entry={entry} added={catalogue.reload} />)}</div>
            </Section>
          ));
        }}
      </Loaded>
    </>
  );
}

function Tile({ entry, added }: { entry: Integration; added(): void }) {
  const verb = entry.added ? "Change" : "Add";
  return (
    <div class="card">
      <Titled note={entry.summary}>
        <strong>{entry.title}</strong> {entry.added ? <Badge tone="success">added</Badge> : entry.route === "composio" && <Badge>Composio</Badge>}
      </Titled>
      <Opener text={verb} title={`${verb} ${entry.title}`}>{(close) => <AddIntegration entry={entry} added={added} close={close} />}</Opener>
    </div>
  );
}

/** The catalogue words its advice for the command line. */
function Next({ text, close }: { text: string; close(): void }) {
  if (!text.includes("holdfast channels approve")) return <Markdown text={text} />;
  return <p>Now write to it. It answers with a code, and you let yourself in under <a href={href("channels")} onClick={close}>Channels</a>.</p>;
}

export function AddIntegration({ entry, added, close }: { entry: Integration; added(): void; close(): void }) {
  const [values, field] = useFields<Record<string, string>>(Object.fromEntries(entry.inputs.map((input) => [input.name, input.default ?? ""])));
  const [result, setResult] = useState<Schema<"IntegrationAdded">>();
  async function add(): Promise<void> {
    // The document leaves this body untyped, so that no validation error can quote it.
    const body = { values: Object.fromEntries(Object.entries(values).filter(([, value]) => value)) } as never;
    setResult(await must(api.POST("/api/v1/integrations/{name}", { params: { path: { name: entry.name } }, body })));
    added();
  }
  if (result) {
    return (
      <>
        <Notice tone="success">{entry.title} is added. {result.test}</Notice>
        {result.link && <p><Outward url={result.link}>Connect your account</Outward></p>}
        {result.sign_in ? <p><a href={href("integrations", "mcp", result.name)}>Go on to its sign-in.</a></p> : result.next && <Next text={result.next} close={close} />}
        <div class="row"><Button onClick={close}>Done</Button></div>
      </>
    );
  }
  return (
    <Form submit="Test and add" onSubmit={add}>
      <Facts facts={{
        [routes[entry.route]]: <code>{entry.via}</code>, Needs: entry.needs, Manual: entry.docs && <Outward url={entry.docs}>Read it</Outward>,
      }} />
      {entry.route === "composio" && <Notice>Composio is a hosted service. It holds your sign-in, and sees all that passes.</Notice>}
      {entry.inputs.map(({ name, prompt, secret, optional }) => (
        <TextField key={name} label={optional ? `${prompt} (optional)` : prompt} type={secret ? "password" : "text"} required={!optional} hint={secret && "Kept in the vault."} {...field(name)} value={values[name] ?? ""} />
      ))}
    </Form>
  );
}
