import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Empty, Form, Loaded, Page, Table, TextField, Time, usePaged } from "../../ui";
import { Opener, Remove, ShownOnce, State, Titled, Toolbar, useFields, useRefresh } from "../parts";

type Machine = Schema<"Node">;

export default function Nodes() {
  const nodes = usePaged((cursor) => must(api.GET("/api/v1/nodes", { params: { query: { cursor } } })), []);
  useRefresh(nodes.reload);
  const revoke = (node: Machine) => must(api.DELETE("/api/v1/nodes/{node}", { params: { path: { node: node.id } } })).then(nodes.reload);
  return (
    <Page title="Nodes">
      <Toolbar lead="Other machines whose commands and files the agent can use.">
        <Opener text="Pair a node" icon="plus" kind="primary">{() => <Pair invited={nodes.reload} />}</Opener>
      </Toolbar>
      <Loaded state={nodes}>
        {(rows) => (
          <Table label="Nodes" rows={rows} rowKey={(node) => node.id} empty={<Empty icon="machine" title="No nodes">Pair a laptop or a server. It offers only what its own node.yaml lists.</Empty>} columns={[
            { title: "Node", cell: (node) => <Titled note={[node.offer.platform, node.address].filter(Boolean).join(" · ")}>{node.name}</Titled> },
            { title: "State", cell: (node) => <State of={node.state} /> },
            { title: "Offers", cell: (node) => <Offer of={node} /> },
            { title: "Last seen", cell: (node) => (node.seen_at ? <Time at={node.seen_at} /> : "Never") },
            { title: "Expires", cell: (node) => <Time at={node.expires_at} /> },
            { title: "", cell: (node) => <Remove verb="Revoke" name={node.name} result="It is disconnected, its calls end, and it must be paired again." onConfirm={() => revoke(node)} /> },
          ]} />
        )}
      </Loaded>
    </Page>
  );
}

function Offer({ of: { offer } }: { of: Machine }) {
  const offered = [
    ...(offer.commands ?? []).map((command) => ({ name: command.name, note: `Runs ${command.run?.join(" ")}${command.arguments ? " with any arguments" : ""}` })),
    ...(offer.folders ?? []).map((folder) => ({ name: `${folder.name}/`, note: folder.write ? "Reads and writes" : "Reads" })),
  ];
  return <div class="stack tight">{offered.length ? offered.map(({ name, note }) => <Titled key={name} note={note}>{name}</Titled>) : "Nothing yet"}</div>;
}

function Pair({ invited }: { invited(): void }) {
  const [body, field] = useFields({ name: "" });
  const [command, setCommand] = useState("");
  async function invite(): Promise<void> {
    setCommand((await must(api.POST("/api/v1/nodes", { body }))).command);
    invited();
  }
  return command ? (
    <>
      <ShownOnce value={command}>Run this on the other machine within five minutes.</ShownOnce>
      <p>Then list what it offers in its <code>node.yaml</code>, and start it with <code>holdfast node</code>.</p>
    </>
  ) : <Form submit="Make the code" onSubmit={invite}><TextField label="Name" required {...field("name")} /></Form>;
}
