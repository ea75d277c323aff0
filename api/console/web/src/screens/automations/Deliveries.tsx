import { useState } from "preact/hooks";
import { api, must } from "../../api/client";
import { Button, Checkbox, Empty, href, Loaded, Table, Time, toast, usePaged } from "../../ui";
import { plural, State, Titled, Toolbar, useReloadWhile } from "../parts";

export function Resend({ id, state, done }: { id: string; state?: string; done(): void }) {
  async function resend(): Promise<void> {
    await must(api.POST("/api/v1/deliveries/{id}/resend", { params: { path: { id } } }));
    toast("Sending it again");
    done();
  }
  return state === "dead" || state === "pending" ? <Button onClick={resend}>Resend</Button> : null;
}

export function Deliveries() {
  const [deadOnly, setDeadOnly] = useState(false);
  const deliveries = usePaged((cursor) => must(api.GET("/api/v1/deliveries", { params: { query: { cursor, limit: 30, state: deadOnly ? "dead" : undefined } } })), [deadOnly], { live: true });
  useReloadWhile(deliveries.data?.some((row) => row.state === "pending"), deliveries.reload);
  const empty = deadOnly ? <Empty icon="check" title="Nothing has been given up on" /> : <Empty icon="bell" title="Nothing has been sent yet">The results of schedules and webhooks are listed here on their way to you.</Empty>;
  return (
    <>
      <Toolbar lead="Results, questions and notices on their way out. One that fails is retried, and can be resent.">
        <Checkbox label="Only those given up on" value={deadOnly} onChange={setDeadOnly} />
      </Toolbar>
      <Loaded state={deliveries}>
        {(rows) => (
          <Table label="Outgoing" rows={rows} rowKey={(row) => row.id} empty={empty} columns={[
            { title: "What", cell: (row) => <Titled note={row.state !== "delivered" && row.last_error}><span class="capital">{row.kind}</span> to {row.target}</Titled> },
            { title: "State", cell: (row) => <span class="unbroken"><State of={row.state} /> {row.attempts > 1 && <small>{plural(row.attempts, "attempt")}</small>}</span> },
            { title: "Made", cell: (row) => <Time at={row.created_at} /> },
            { title: "", cell: (row) => <div class="row"><Resend id={row.id} state={row.state} done={deliveries.reload} />{row.run_id && <a class="unbroken" href={href("runs", row.run_id)}>Open the run</a>}</div> },
          ]} />
        )}
      </Loaded>
    </>
  );
}
