import { api, must } from "../../api/client";
import { Checkbox, Empty, Form, Loaded, Select, Table, TextField, Time, useData, usePaged } from "../../ui";
import { listOf, Opener, Remove, State, Titled, Toolbar, useFields } from "../parts";

export function Folders() {
  const folders = useData(() => must(api.GET("/api/v1/folders")), []);
  const remove = (name: string) => must(api.DELETE("/api/v1/folders/{name}", { params: { path: { name } } })).then(folders.reload);
  return (
    <>
      <Toolbar lead="Folders on the gateway's machine that the agent may work in.">
        <Opener text="Add a folder" icon="plus" kind="primary">{(close) => <FolderForm done={() => { close(); folders.reload(); }} />}</Opener>
      </Toolbar>
      <Loaded state={folders}>
        {({ items }) => (
          <Table label="Folders" rows={items} rowKey={(folder) => folder.name} empty={<Empty icon="folder" title="No folders added">The agent reaches only its own workspace until you add one.</Empty>} columns={[
            { title: "Folder", cell: (folder) => <Titled note={folder.problem || folder.path}><code>{folder.seen_at}</code></Titled> },
            { title: "Access", cell: (folder) => <State of={folder.problem ? "broken" : folder.write ? "read and write" : "read only"} /> },
            { title: "Hosts", cell: (folder) => folder.hosts?.join(", ") || "None" },
            { title: "", cell: ({ name, from_config }) => (from_config ? <small>In the config</small> : <Remove name={name} result="The agent loses its access. No file is deleted." onConfirm={() => remove(name)} />) },
          ]} />
        )}
      </Loaded>
    </>
  );
}

function FolderForm({ done }: { done(): void }) {
  const [values, field] = useFields({ path: "", name: "", write: false, hosts: "" });
  return (
    <Form submit="Add the folder" onSubmit={() => must(api.POST("/api/v1/folders", { body: { ...values, hosts: listOf(values.hosts) } })).then(done)}>
      <TextField label="Path" required mono placeholder="/home/me/recipes" {...field("path")} />
      <TextField label="Name" mono placeholder="The path's last part" {...field("name")} />
      <TextField label="Hosts that commands there may reach" mono placeholder="None" {...field("hosts")} />
      <Checkbox label="The agent may change its files" {...field("write")} />
    </Form>
  );
}

export function Hosts() {
  const hosts = usePaged((cursor) => must(api.GET("/api/v1/hosts", { params: { query: { cursor } } })), []);
  const revoke = (id: string) => must(api.DELETE("/api/v1/hosts/{id}", { params: { path: { id } } })).then(hosts.reload);
  return (
    <>
      <Toolbar lead="Hosts that you have let a skill's or a conversation's commands reach.">
        <Opener text="Allow a host" icon="plus" kind="primary">{(close) => <HostForm done={() => { close(); hosts.reload(); }} />}</Opener>
      </Toolbar>
      <Loaded state={hosts}>
        {(rows) => (
          <Table label="Hosts" rows={rows} rowKey={(row) => row.id} empty={<Empty icon="shield" title="No hosts granted">Those that the config, a folder or a skill declares are not listed here.</Empty>} columns={[
            { title: "Host", cell: (row) => <code>{row.host}</code> },
            { title: "For", cell: (row) => (row.skill ? `The skill ${row.skill}` : `The conversation ${row.conversation}`) },
            { title: "Given", cell: (row) => <Time at={row.created_at} /> },
            { title: "", cell: (row) => <Remove verb="Revoke" name={row.host} result="Later commands cannot reach it." onConfirm={() => revoke(row.id)} /> },
          ]} />
        )}
      </Loaded>
    </>
  );
}

function HostForm({ done }: { done(): void }) {
  const [{ host, holder, name }, field] = useFields({ host: "", holder: "skill", name: "" });
  return (
    <Form submit="Allow it" onSubmit={() => must(api.POST("/api/v1/hosts", { body: { host, [holder]: name } })).then(done)}>
      <TextField label="Host" required mono placeholder="api.example.com" {...field("host")} />
      <Select label="For" options={[{ value: "skill", label: "A skill" }, { value: "conversation", label: "A conversation" }]} {...field("holder")} />
      <TextField label={`The ${holder}'s name`} required {...field("name")} />
    </Form>
  );
}
