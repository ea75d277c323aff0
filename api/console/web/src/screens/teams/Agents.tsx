import { api, must, type Schema } from "../../api/client";
import { newName } from "../../api/conversations";
import { Button, Card, type Data, Facts, Form, href, Loaded, navigate, Notice, TextField, useData } from "../../ui";
import { isAdmin, Opener, Toolbar, useFields } from "../parts";

type Agent = Schema<"AgentInfo">;

const modes: Record<string, string> = { always_ask: "Before every call", agent_decides: "When a rule says so", always_execute: "Only when the guard does" };
const allOr = (names: string[] | null) => (names ? names.join(", ") || "None" : "All");

export function useAgents(): Data<Agent[]> {
  return useData(async () => (await must(api.GET("/api/v1/agents"))).items, []);
}

export function Agents() {
  const agents = useAgents();
  const chat = ({ id }: Agent) => navigate(id === "main" ? href("chat") : href("chat", `agent:${id}:${newName()}`));
  return (
    <>
      <Toolbar lead="Each has its own model, persona and limits.">
        {isAdmin() && <Opener text="Add an agent" icon="plus" kind="primary">{() => <NewAgent taken={agents.data?.map(({ id }) => id) ?? []} />}</Opener>}
      </Toolbar>
      <Loaded state={agents}>
        {(all) => (
          <div class="panels">
            {all.map((agent) => (
              <Card key={agent.id} title={agent.name || agent.id} actions={<>
                {isAdmin() && <Button label={`Edit ${agent.id}`} onClick={() => navigate(href("teams", "agents", agent.id))}>Edit</Button>}
                <Button icon="chat" label={`Chat with ${agent.id}`} onClick={() => chat(agent)}>Chat</Button>
              </>}>
                {agent.description && <p>{agent.description}</p>}
                {agent.problems?.map((problem) => <Notice key={problem} tone="warning">{problem}</Notice>)}
                <Facts facts={{
                  Id: <code>{agent.id}</code>, Model: agent.model || "The default", Tools: allOr(agent.tools), Skills: allOr(agent.skills),
                  Asks: modes[agent.mode] ?? agent.mode, "Also before": agent.require_approval?.join(", "),
                  Temperature: agent.temperature?.toString(), "Top p": agent.top_p?.toString(),
                }} />
              </Card>
            ))}
          </div>
        )}
      </Loaded>
    </>
  );
}

function NewAgent({ taken }: { taken: string[] }) {
  const [values, field] = useFields({ id: "", description: "" });
  async function create(): Promise<void> {
    const id = values.id.trim().toLowerCase();
    if (taken.includes(id)) throw new Error(`There is an agent ${id} already.`);
    // A JSON string is a YAML one too.
    const body = { text: `description: ${JSON.stringify(values.description)}\n`, version: "absent" };
    await must(api.PUT("/api/v1/agents/{id}/files/{name}", { params: { path: { id, name: "agent.yaml" } }, body }));
    navigate(href("teams", "agents", id));
  }
  return (
    <Form submit="Add" onSubmit={create}>
      <TextField label="Id" required mono hint="Letters, digits, - and _" {...field("id")} />
      <TextField label="Description" hint="Other agents read this when they choose whom to delegate to." {...field("description")} />
    </Form>
  );
}
