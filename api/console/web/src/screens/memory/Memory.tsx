import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Card, Checkbox, Empty, Form, href, Loaded, navigate, Page, type ScreenProps, Select, Table, TextArea, TextField, Time, useData, usePaged } from "../../ui";
import { FileEditor, Opener, Remove, Section, Tabbed, Titled, Toolbar, useFields } from "../parts";

const purposes: Record<string, string> = {
  "/persona/AGENTS.md": "How the agent goes about its work", "/persona/SOUL.md": "Its character and tone", "/persona/IDENTITY.md": "Its name, and who it is",
  "/persona/USER.md": "What it should know about you", "/persona/TOOLS.md": "Notes on your tools and set-up", "/persona/HEARTBEAT.md": "What it checks now and then, unasked",
  "/persona/MEMORY.md": "Lasting notes, in every prompt", "/memory/CORE.md": "Lasting notes, in every prompt",
};

const fileHref = (path: string) => href("memory", "file", path);

export default function Memory(props: ScreenProps) {
  const [part, path] = props.path;
  if (part === "file" && path) {
    const params = { query: { path } };
    return (
      <Page title={path.split("/").pop() ?? path} back={{ href: href("memory"), title: "Memory" }} lead={`${purposes[path] ?? path}. A change counts from the next message.`}>
        <FileEditor name={path} load={() => must(api.GET("/api/v1/notes/file", { params }))} save={(body) => must(api.PUT("/api/v1/notes/file", { params, body }))} />
      </Page>
    );
  }
  return (
    <Tabbed {...props} screen="memory" title="Memory" parts={[
      { path: "files", title: "Files", view: Files }, { path: "facts", title: "Facts", view: Memories }, { path: "search", title: "Search", view: Search },
    ]} />
  );
}

function Files() {
  const notes = usePaged((cursor) => must(api.GET("/api/v1/notes", { params: { query: { cursor, limit: 100 } } })), []);
  const table = (label: string, root: string, all: Schema<"Note">[]) => (
    <Table label={label} rows={all.filter((note) => note.path.startsWith(root))} rowKey={(note) => note.path}
      empty={<Empty icon="book" title="No notes yet">Ask the agent to remember something, or write a note yourself.</Empty>} columns={[
        { title: "File", cell: (note) => <Titled note={purposes[note.path]}><a href={fileHref(note.path)}>{note.path.slice(root.length)}</a></Titled> },
        { title: "Changed", align: "end", cell: (note) => <span class="muted">{note.modified_at ? <Time at={note.modified_at} /> : "Not written yet"}</span> },
      ]} />
  );
  return (
    <Loaded state={notes}>
      {(all) => (
        <div class="compact stack">
          <Section title="Persona">{table("Persona files", "/persona/", all)}</Section>
          <Section title="Notes" actions={<Opener text="New note" icon="plus">{() => <NewNote />}</Opener>}>{table("Notes", "/memory/", all)}</Section>
        </div>
      )}
    </Loaded>
  );
}

function NewNote() {
  const [topic, setTopic] = useState("");
  const name = topic.toLowerCase().replace(/\.md$/, "").replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  return (
    <Form submit="Write it" disabled={!name} onSubmit={() => navigate(fileHref(`/memory/topics/${name}.md`))}>
      <TextField label="Topic" placeholder="Travel" hint={name && `topics/${name}.md`} value={topic} onChange={setTopic} />
    </Form>
  );
}

function Memories() {
  const memories = usePaged((cursor) => must(api.GET("/api/v1/memory", { params: { query: { cursor, limit: 100 } } })), []);
  const forget = ({ category, key }: Schema<"Memory">) => must(api.DELETE("/api/v1/memory", { params: { query: { category, key } } })).then(memories.reload);
  const form = (held?: Schema<"Memory">) => (close: () => void) => <MemoryForm held={held} done={() => { close(); memories.reload(); }} />;
  return (
    <>
      <Toolbar lead="Short things that the agent is told in every conversation."><Opener text="New fact" icon="plus" kind="primary">{form()}</Opener></Toolbar>
      <Loaded state={memories}>
        {(rows) => (
          <Table label="Facts" rows={rows} rowKey={(row) => row.id} empty={<Empty icon="book" title="No facts yet">The agent adds them as it learns what you prefer.</Empty>} columns={[
            { title: "Fact", cell: (row) => <Titled note={row.key}>{row.value}</Titled> },
            { title: "Kind", cell: (row) => <span class="capital">{row.category}</span> },
            { title: "Certainty", align: "end", cell: (row) => `${Math.round(row.confidence * 100)}%` },
            { title: "", cell: (row) => <div class="row"><Opener text="Edit" title={`Edit ${row.key}`}>{form(row)}</Opener><Remove verb="Forget" name={row.key} result="The agent is no longer told this." onConfirm={() => forget(row)} /></div> },
          ]} />
        )}
      </Loaded>
    </>
  );
}

function MemoryForm({ held, done }: { held?: Schema<"Memory">; done(): void }) {
  const [values, field] = useFields({ category: held?.category ?? "fact", key: held?.key ?? "", value: held?.value ?? "" });
  return (
    <Form submit="Save" onSubmit={() => must(api.POST("/api/v1/memory", { body: { ...values, confidence: 1, expires_at: held?.expires_at ?? undefined } })).then(done)}>
      {!held && <TextField label="Name" required placeholder="seat" {...field("key")} />}
      <TextArea label="What to remember" required rows={3} placeholder="Prefers a window seat." {...field("value")} />
      {!held && <Select label="Kind" options={["fact", "preference", "instruction", "context"]} {...field("category")} />}
    </Form>
  );
}

function Search() {
  const [values, field] = useFields({ q: "", conversations: false });
  const [query, ask] = useState<typeof values>();
  const hits = useData(async () => (query ? (await must(api.GET("/api/v1/memory/search", { params: { query } }))).items : null), [query]);
  const source = (hit: Schema<"MemoryHit">) => (hit.run_id ? href("runs", hit.run_id) : hit.memory ? href("memory", "facts") : fileHref(hit.path));
  return (
    <>
      <Form submit="Search" onSubmit={() => ask(values)}>
        <TextField label="Words or a question" type="search" required hint="This is the search that the agent uses." {...field("q")} />
        <Checkbox label="Search conversations instead of notes" {...field("conversations")} />
      </Form>
      <Loaded state={hits}>
        {(found) => found?.length === 0
          ? <Empty icon="search" title="Nothing found">Try fewer or other words.</Empty>
          : found?.map((hit, i) => <Card key={i}><Titled note={<a href={source(hit)}>{hit.path}</a>}><span class="plain">{hit.text}</span></Titled></Card>)}
      </Loaded>
    </>
  );
}
