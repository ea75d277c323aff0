import { api, must, type Schema } from "../../api/client";
import { nameShown } from "../../api/conversations";
import { BarChart, Card, Empty, Fold, Loaded, Notice, Page, Select, Table, useData } from "../../ui";
import { costOf, formatCount, formatDollars, isAdmin, plural, Stats, tokensOf, useFields } from "../parts";
import { DayChart } from "./DayChart";

type Report = Schema<"UsageReport">;

const periods = ["7", "30", "90"].map((value) => ({ value, label: `Last ${value} days` }));
const measures = {
  tokens: { title: "Tokens", of: tokensOf, format: formatCount },
  cost: { title: "Cost", of: (spend: Schema<"Spend">) => spend.cost, format: formatDollars },
};

export default function Usage() {
  const [{ days, user, measure }, field] = useFields({ days: "30", user: "", measure: "tokens" as keyof typeof measures });
  const groupings = ["model", user ? "user" : "conversation", "purpose"] as const;
  const reports = useData(() => {
    const report = (by: "day" | (typeof groupings)[number]) => must(api.GET("/api/v1/usage", { params: { query: { days: Number(days), user: user || undefined, by } } }));
    return Promise.all([report("day"), Promise.all(groupings.map(report))]);
  }, [days, user]);
  const { title, of, format } = measures[measure];
  const largest = ({ rows }: Report) => (rows ?? []).map((row) => ({ label: nameShown(row.key, row.key) || "(deleted)", value: of(row) })).sort((a, b) => b.value - a.value).slice(0, 8);
  return (
    <Page title="Usage">
      <div class="filters">
        <Select label="Period" options={periods} {...field("days")} />
        <Select label="Chart" options={[{ value: "tokens", label: "Tokens" }, { value: "cost", label: "Cost" }]} {...field("measure")} />
        {isAdmin() && <Select label="Whose" options={[{ value: "", label: "Mine" }, { value: "*", label: "Everyone's" }]} {...field("user")} />}
      </div>
      <Loaded state={reports}>
        {([{ total, rows, from, to }, grouped]) => total.calls === 0 ? <Empty icon="chart" title="No model calls in this period">Tokens and cost appear here after the first chat.</Empty> : (
          <>
            <Stats stats={{ Cost: costOf(total), "Tokens in": formatCount(tokensOf(total) - total.output_tokens), "Tokens out": formatCount(total.output_tokens), "Model calls": formatCount(total.calls) }} />
            {total.unpriced_calls > 0 && <Notice>The cost leaves out {plural(total.unpriced_calls, "call")} to a model with no price. An admin can add one under <code>prices</code> in the config.</Notice>}
            <Card title={`${title} by day`}>
              <DayChart title={`${title} by day`} from={from} to={to} values={new Map(rows?.map((row) => [row.key, of(row)]))} format={format} />
              <Fold summary="As a table">
                <Table label="Usage by day" rows={[...(rows ?? [])].reverse()} rowKey={(row) => row.key} empty="" columns={[
                  { title: "Day", cell: (row) => row.key }, { title: "Calls", align: "end", cell: (row) => row.calls },
                  { title: "Tokens", align: "end", cell: (row) => tokensOf(row).toLocaleString("en") }, { title: "Cost", align: "end", cell: costOf },
                ]} />
              </Fold>
            </Card>
            <div class="panels">{grouped.map((report, i) => <Card key={i}><BarChart title={`By ${groupings[i]}`} points={largest(report)} format={format} /></Card>)}</div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
