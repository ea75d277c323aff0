import type { ComponentChildren, ComponentType } from "preact";
import { useEffect, useState } from "preact/hooks";
import { session } from "../../api/client";
import { Badge, Button, Code, confirm, Dialog, href, Notice, Page, type ScreenProps, Tabs, type Tone } from "../../ui";

export const isAdmin = (): boolean => session.value?.admin === true;
export const isAdult = (): boolean => isAdmin() || session.value?.role !== "child";

/** A form's values, and for each name the props of its field. */
export function useFields<T extends object>(initial: T) {
  const [values, setValues] = useState(initial);
  const field = <Name extends keyof T>(name: Name) => ({ value: values[name], onChange: (value: T[Name]) => setValues((old) => ({ ...old, [name]: value })) });
  return [values, field] as const;
}

const tones: [Tone, string[]][] = [
  ["success", ["completed", "ok", "active", "delivered", "accepted", "allow", "ready", "trusted", "online", "connected"]],
  ["accent", ["running", "delivering", "connecting", "starting"]],
  ["warning", ["awaiting_approval", "ask", "paused", "missed", "undelivered", "incomplete", "waiting", "changed", "unreviewed", "pairing", "offline", "degraded", "needs_sign_in", "blocked"]],
  ["critical", ["failed", "dead", "refused", "block", "broken", "suspended"]],
];

/** A state of anything, in its colour. */
export function State({ of }: { of: string }) {
  return <Badge tone={tones.find(([, states]) => states.includes(of))?.[0]}>{of.replaceAll("_", " ")}</Badge>;
}

/** A table's cell with a quieter second line. */
export function Titled({ note, children }: { note?: ComponentChildren; children: ComponentChildren }) {
  return <div class="titled"><span>{children}</span>{note && <small>{note}</small>}</div>;
}

export function Stats({ stats }: { stats: Record<string, ComponentChildren> }) {
  return <dl class="stats">{Object.entries(stats).map(([name, value]) => <div key={name}><dt>{name}</dt><dd>{value}</dd></div>)}</dl>;
}

export function Section({ title, actions, children }: { title: string; actions?: ComponentChildren; children: ComponentChildren }) {
  return <section class="section"><div class="row spread"><h2>{title}</h2>{actions}</div>{children}</section>;
}

export function Toolbar({ lead, children }: { lead: ComponentChildren; children?: ComponentChildren }) {
  return <div class="toolbar"><p class="muted">{lead}</p>{children}</div>;
}

/** Asks first. `result` says what will follow. */
export function Remove({ name, result, verb = "Remove", onConfirm }: { name: string; result: string; verb?: string; onConfirm(): unknown }) {
  const ask = async () => (await confirm({ title: `${verb} ${name}?`, text: result, action: verb })) && onConfirm();
  return <Button kind="quiet" icon="trash" label={`${verb} ${name}`} onClick={ask} />;
}

interface OpenerProps extends Pick<Parameters<typeof Button>[0], "kind" | "icon"> {
  /** The button's text, and unless there is a title the dialog's too. */
  text: string;
  title?: string;
  wide?: boolean;
  children(close: () => void): ComponentChildren;
}

/** A button and the dialog that it opens. */
export function Opener({ text, title = text, wide, children, ...look }: OpenerProps) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <Button {...look} label={title === text ? undefined : title} onClick={() => setOpen(true)}>{text}</Button>
      {open && <Dialog title={title} wide={wide} onClose={close}>{children(close)}</Dialog>}
    </>
  );
}

export function ShownOnce({ value, children }: { value: string; children: ComponentChildren }) {
  return <><Notice tone="warning">{children} Copy it now, because it is not shown again.</Notice><Code value={value} /></>;
}

export interface Part {
  path: string;
  title: string;
  view: ComponentType<ScreenProps>;
  /** False hides it from this user. */
  shown?: boolean;
}

/** A screen with a tab for each part. An address that names none shows the first. */
export function Tabbed({ screen, title, parts, path, query }: ScreenProps & { screen: string; title: string; parts: Part[] }) {
  const offered = parts.filter((part) => part.shown !== false);
  const part = offered.find((candidate) => candidate.path === path[0]) ?? offered[0];
  const tabs = offered.map((tab) => ({ title: tab.title, href: href(screen, tab.path) }));
  return (
    <Page title={title}>
      {part && tabs.length > 1 && <Tabs label={title} tabs={tabs} current={href(screen, part.path)} />}
      {part && <part.view key={part.path} path={path.slice(1)} query={query} />}
    </Page>
  );
}

/** Reloads now and then while something is under way that no run's step will announce. */
export function useReloadWhile(underWay: boolean | undefined, reload: () => void): void {
  useEffect(() => {
    const timer = underWay ? setInterval(reload, 1500) : undefined;
    return () => clearInterval(timer);
  }, [underWay, reload]);
}

/** Reloads every few seconds while the tab is seen, for what changes without any run. */
export function useRefresh(reload: () => void): void {
  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(), 5000);
    return () => clearInterval(timer);
  }, [reload]);
}
