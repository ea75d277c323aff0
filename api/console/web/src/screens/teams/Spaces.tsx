import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { randomId } from "../../api/conversations";
import { Button, Checkbox, Empty, Form, href, Loaded, navigate, Select, Table, TextArea, TextField, Time, usePaged } from "../../ui";
import { Opener, State, Titled, Toolbar, useFields } from "../parts";
import { useAgents } from "./Agents";

export function Progress({ space: { tasks } }: { space: Schema<"Space"> }) {
  const done = tasks?.filter(({ state }) => state === "completed").length ?? 0;
  return <span class="row progress"><progress aria-label="Completed tasks" value={done} max={tasks?.length} /><small>{done} of {tasks?.length} done</small></span>;
}

export function Spaces() {
  const spaces = usePaged((cursor) => must(api.GET("/api/v1/spaces", { params: { query: { cursor } } })), [], { live: ({ type }) => type.startsWith("run.") });
  return (
    <>
      <Toolbar lead="A team of agents works through a plan, each task as soon as those it needs are done.">
        <Opener text="Start a space" icon="plus" kind="primary" wide>{() => <NewSpace />}</Opener>
      </Toolbar>
      <Loaded state={spaces}>
        {(rows) => (
          <Table label="Spaces" rows={rows} rowKey={(space) => space.id} empty={<Empty icon="users" title="No spaces yet">Start one here, or ask the agent to split a large job among a team.</Empty>} columns={[
            { title: "Space", cell: (space) => <Titled note={space.team?.join(", ")}><a class="two-lines" href={href("teams", "spaces", space.id)}>{space.name || space.goal}</a></Titled> },
            { title: "State", cell: (space) => <State of={space.state} /> },
            { title: "Progress", cell: (space) => <Progress space={space} /> },
            { title: "Started", cell: (space) => <Time at={space.created_at} /> },
          ]} />
        )}
      </Loaded>
    </>
  );
}

interface Draft {
  id: string;
  task: string;
  agent: string;
  needs: string[];
}

const draft = (number: number): Draft => ({ id: `task${number}`, task: "", agent: "main", needs: [] });

function NewSpace() {
  const agents = useAgents().data?.map(({ id }) => id) ?? ["main"];
  const [plan, field] = useFields({ name: "", goal: "" });
  const [tasks, setTasks] = useState([draft(1)]);
  const [key] = useState(() => randomId(16));
  const edit = (id: string, change: Partial<Draft>) => setTasks(tasks.map((task) => (task.id === id ? { ...task, ...change } : task)));
  async function start(): Promise<void> {
    const space = await must(api.POST("/api/v1/spaces", { params: { header: { "Idempotency-Key": key } }, body: { ...plan, tasks } }));
    navigate(href("teams", "spaces", space.id));
  }
  const resize = (
    <>
      <Button icon="plus" onClick={() => setTasks([...tasks, draft(tasks.length + 1)])}>Add a task</Button>
      {tasks.length > 1 && <Button kind="quiet" onClick={() => setTasks(tasks.slice(0, -1))}>Remove the last</Button>}
    </>
  );
  return (
    <Form submit="Start" onSubmit={start} actions={resize}>
      <TextField label="Name" {...field("name")} />
      <TextArea label="Goal" required rows={2} {...field("goal")} />
      {tasks.map(({ id, task, agent, needs }, i) => (
        <div key={id} class="card stack tight" role="group" aria-label={id}>
          <TextArea label={`Task ${i + 1}`} required rows={2} value={task} onChange={(text) => edit(id, { task: text })} />
          {agents.length > 1 && <Select label="Agent" options={agents} value={agent} onChange={(chosen) => edit(id, { agent: chosen })} />}
          <div class="row">
            {tasks.slice(0, i).map((earlier, n) => (
              <Checkbox key={earlier.id} label={`Needs task ${n + 1}`} value={needs.includes(earlier.id)}
                onChange={(on) => edit(id, { needs: on ? [...needs, earlier.id] : needs.filter((need) => need !== earlier.id) })} />
            ))}
          </div>
        </div>
      ))}
    </Form>
  );
}
