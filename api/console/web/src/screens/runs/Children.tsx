import { api, must, type Schema } from "../../api/client";
import { Failure, href, useData } from "../../ui";
import { Section, State } from "../parts";

type Child = Schema<"Child">;

/** The tree of runs that this one has delegated, if there are any. */
export function Children({ id }: { id: string }) {
  const { data, error, reload } = useData(() => must(api.GET("/api/v1/runs/{id}/children", { params: { path: { id } } })), [id], { live: ({ type }) => /^(run|approval)\./.test(type) });
  if (error) return <Failure error={error} retry={reload} />;
  if (!data?.items.length) return null;
  return <Section title="Delegated"><div class="card"><Branch parent={id} all={data.items} /></div></Section>;
}

function Branch({ parent, all }: { parent: string; all: Child[] }) {
  const children = all.filter((child) => child.parent_run_id === parent);
  return children.length === 0 ? null : (
    <ul class="tree">
      {children.map((child, i) => (
        <li key={child.run_id}>
          <div class="row">
            <a href={href("runs", child.run_id)}>{child.task ?? `Task ${i + 1}`}</a>
            <small class="grow">by {child.agent}{child.background && ", in the background"}{child.space && <>, in <a href={href("teams", "spaces", child.space)}>a space</a></>}</small>
            <State of={child.state} />
          </div>
          {child.error && <small>{child.error}</small>}
          <Branch parent={child.run_id} all={all} />
        </li>
      ))}
    </ul>
  );
}
