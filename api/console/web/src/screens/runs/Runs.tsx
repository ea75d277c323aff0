import { api, must, type Schema } from "../../api/client";
import { nameShown } from "../../api/conversations";
import { Button, type Column, Empty, formatDuration, href, Loaded, navigate, Page, type ScreenProps, Select, Table, Time, useData, usePaged } from "../../ui";
import { costOf, formatCount, State, Titled, tokensOf } from "../parts";
import { Compare } from "./Forks";
import { RunPage } from "./RunPage";

type Run = Schema<"Run">;

export default function Runs({ path: [id, view], query }: ScreenProps) {
  if (id && view === "compare") return <Compare key={id} id={id} />;
  return id ? <RunPage key={id} id={id} /> : <RunList query={query} />;
}

const isDelegated = ({ source }: Run) => source?.startsWith("team:");

function placeOf(run: Run): string {
  const name = nameShown(run.conversation, "A chat in the console");
  return run.source && !run.conversation.startsWith(run.source) && !isDelegated(run) ? `${name} · ${run.source}` : name;
}

/** Leaves out the briefing that follows a delegated task. */
function messageOf(run: Run): string | undefined {
  return isDelegated(run) ? run.message?.split(/\s+\[(?:The agent|This is the task) "/)[0] : run.message;
}

const columns: Column<Run>[] = [
  {
    title: "Run",
    cell: (run) => <Titled note={placeOf(run)}><a class="two-lines" href={href("runs", run.id)}>{messageOf(run) || "No message"}</a></Titled>,
  },
  { title: "State", cell: (run) => <State of={run.state} /> },
  { title: "Started", cell: (run) => <Time at={run.created_at} /> },
  { title: "Took", align: "end", cell: (run) => run.ended_at && <span class="unbroken">{formatDuration(Date.parse(run.ended_at) - Date.parse(run.started_at ?? run.created_at))}</span> },
  { title: "Tokens", align: "end", cell: ({ usage }) => (usage?.calls ? formatCount(tokensOf(usage)) : null) },
  { title: "Cost", align: "end", cell: ({ usage }) => (usage?.calls ? <span class="unbroken">{costOf(usage)}</span> : null) },
];

const options = (labels: Record<string, string>) => Object.entries(labels).map(([value, label]) => ({ value, label }));
const states = options({ "": "Any", pending: "Queued", running: "Running", awaiting_approval: "Awaiting approval", completed: "Completed", failed: "Failed", cancelled: "Cancelled" });
const origins = options({ "": "Anywhere", console: "The console", rest: "The API", openclaw: "OpenClaw clients", openai: "OpenAI API", cron: "Schedules", webhook: "Webhooks", heartbeat: "Heartbeat" });
const periods = options({ "": "Any time", "1h": "Last hour", "24h": "Last 24 hours", "168h": "Last 7 days", "720h": "Last 30 days" });

function RunList({ query }: { query: URLSearchParams }) {
  const chosen = (name: string) => query.get(name) || undefined;
  const runs = usePaged((cursor) => {
    const hours = parseInt(chosen("within") ?? "");
    const filter = { state: chosen("state") as Run["state"], origin: chosen("origin"), conversation: chosen("conversation"), source: chosen("source") };
    const since = hours ? new Date(Date.now() - hours * 3_600_000).toISOString() : undefined;
    return must(api.GET("/api/v1/runs", { params: { query: { ...filter, since, cursor, limit: 30, details: true } } }));
  }, [query.toString()], { live: true });
  const conversations = useData(() => must(api.GET("/api/v1/conversations", { params: { query: { limit: 200, hide_delegated: true } } })), []);
  const names = [...new Set([chosen("conversation") ?? [], conversations.data?.items.map((conversation) => conversation.name) ?? []].flat())]
    .map((value) => ({ value, label: conversations.data?.items.find(({ name }) => name === value)?.label || nameShown(value, value) }));

  const others = new Set([chosen("origin") ?? [], runs.data?.map((run) => run.origin) ?? []].flat().filter((origin) => !origins.some(({ value }) => value === origin)));

  // The address holds the filter, so that Back returns to it.
  const filter = (name: string) => ({
    value: chosen(name) ?? "",
    onChange(value: string) {
      const next = new URLSearchParams(query);
      if (value) next.set(name, value);
      else next.delete(name);
      navigate(`${href("runs")}?${next}`, { replace: true });
    },
  });
  const clear = <Button onClick={() => navigate(href("runs"))}>Clear the filters</Button>;
  const empty = query.size > 0
    ? <Empty icon="search" title="No run matches" action={clear} />
    : <Empty icon="list" title="No runs yet">Every message, schedule and webhook becomes a run, with each of its steps on record. <a href={href("chat")}>Start a chat.</a></Empty>;
  return (
    <Page title="Runs">
      <div class="filters">
        <Select label="State" options={states} {...filter("state")} />
        <Select label="From" options={[...origins, ...others]} {...filter("origin")} />
        <Select label="Conversation" options={[{ value: "", label: "All" }, ...names]} {...filter("conversation")} />
        <Select label="When" options={periods} {...filter("within")} />
      </div>
      {chosen("source") && <div class="row">Only runs of <code>{chosen("source")}</code>{clear}</div>}
      <div class="compact stack"><Loaded state={runs}>{(rows) => <Table label="Runs" rows={rows} rowKey={(run) => run.id} columns={columns} empty={empty} />}</Loaded></div>
    </Page>
  );
}
