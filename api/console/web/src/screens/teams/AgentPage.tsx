import { api, must } from "../../api/client";
import { href, navigate, Page, Tabs, toast } from "../../ui";
import { FileEditor, Remove, Toolbar } from "../parts";

const settings = "agent.yaml";
const persona = ["SOUL.md", "IDENTITY.md", "AGENTS.md", "TOOLS.md", "MEMORY.md"];

function Lead({ name }: { name: string }) {
  if (name === "MEMORY.md") return <>Added to this agent's prompt when it works for the owner.</>;
  if (name !== settings) return <>Once saved, this takes the place of the shared <code>{name}</code> for this agent.</>;
  return (
    <>
      Checked before saving, and in force from the next step. Every key is optional: <code>name</code>, <code>description</code>, <code>model</code>,{" "}
      <code>system_prompt</code>, <code>tools</code>, <code>skills</code>, <code>mode</code>, <code>require_approval</code>, <code>max_steps</code>,{" "}
      <code>max_tokens</code>, <code>temperature</code> and <code>top_p</code>.
    </>
  );
}

export function AgentPage({ id, name = settings }: { id: string; name?: string }) {
  const params = { path: { id, name } };
  const tabs = [settings, ...persona].map((file) => ({ title: file === settings ? "Settings" : file, href: href("teams", "agents", id, file) }));
  async function remove(): Promise<void> {
    const removed = await must(api.DELETE("/api/v1/agents/{id}", { params: { path: { id } } }));
    toast(`Its files are in ${removed.kept_at}`);
    navigate(href("teams", "agents"));
  }
  const actions = id !== "main" && <Remove name={id} result="Its chats, routes and jobs stop working. Its files are kept under a hidden name." onConfirm={remove} />;
  return (
    <Page title={id} back={{ href: href("teams", "agents"), title: "Agents" }} actions={actions}>
      <Tabs label="Files" tabs={tabs} current={href("teams", "agents", id, name)} />
      <Toolbar lead={<Lead name={name} />} />
      <FileEditor key={name} name={`agents/${id}/${name}`} numbered={name === settings} load={() => must(api.GET("/api/v1/agents/{id}/files/{name}", { params }))}
        save={(body) => must(api.PUT("/api/v1/agents/{id}/files/{name}", { params, body }))} />
    </Page>
  );
}
