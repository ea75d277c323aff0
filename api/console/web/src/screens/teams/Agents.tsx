import { api, must, type Schema } from "../../api/client";
import { newName } from "../../api/conversations";
import { Button, Card, type Data, Facts, href, Loaded, navigate, Notice, useData } from "../../ui";
import { Toolbar } from "../parts";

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
      <Toolbar lead={<>Each has its own model, persona and limits. To add one, write <code>agents/NAME/agent.yaml</code> in Holdfast's home.</>} />
      <Loaded state={agents}>
        {(all) => (
          <div class="panels">
            {all.map((agent) => (
              <Card key={agent.id} title={agent.name || agent.id} actions={<Button icon="chat" label={`Chat with ${agent.id}`} onClick={() => chat(agent)}>Chat</Button>}>
                {agent.description && <p>{agent.description}</p>}
                {agent.problems?.map((problem) => <Notice key={problem} tone="warning">{problem}</Notice>)}
                <Facts facts={{
                  Id: <code>{agent.id}</code>, Model: agent.model || "The default", Tools: allOr(agent.tools), Skills: allOr(agent.skills),
                  Asks: modes[agent.mode] ?? agent.mode, "Also before": agent.require_approval?.join(", "),
                }} />
              </Card>
            ))}
          </div>
        )}
      </Loaded>
    </>
  );
}
