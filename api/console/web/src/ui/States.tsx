import type { ComponentChildren } from "preact";
import { Button } from "./Button";
import type { Paged, Data } from "./data";
import { Icon, type IconName } from "./Icon";

export type Tone = "neutral" | "accent" | "success" | "warning" | "critical";

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge tone-${tone}`}>{children}</span>;
}

export function Notice({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }) {
  return <div class={`notice tone-${tone}`} role={tone === "critical" ? "alert" : undefined}>{children}</div>;
}

/** Says that there is nothing here, and in `children` how to change that. */
export function Empty({ icon, title, action, children }: { icon?: IconName; title: string; action?: ComponentChildren; children?: ComponentChildren }) {
  return (
    <div class="empty">
      {icon && <span class="empty-icon"><Icon name={icon} /></span>}
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function Loading() {
  return <div class="loading" role="status" aria-label="Loading"><i /><i /><i /></div>;
}

export function Failure({ error, retry }: { error: string; retry(): void }) {
  return (
    <Notice tone="critical">
      <div class="row spread">{error}<Button onClick={retry}>Try again</Button></div>
    </Notice>
  );
}

/** Shows the loading and error states of useData or usePaged, and the latter's "Show more". */
export function Loaded<T>({ state, children }: { state: Data<T> & Pick<Paged<unknown>, "more">; children(data: T): ComponentChildren }) {
  return (
    <>
      {state.error && <Failure error={state.error} retry={state.reload} />}
      {state.data !== undefined ? children(state.data) : !state.error && <Loading />}
      {state.more && <div class="row center"><Button onClick={state.more}>Show more</Button></div>}
    </>
  );
}
