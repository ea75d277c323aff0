import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { Button } from "./Button";
import { Store } from "./store";

export const pageTitle = new Store("");
/** Whether the navigation covers the page, on a narrow screen. */
export const drawerOpen = new Store(false);

interface HeadProps {
  title: string;
  actions?: ComponentChildren;
  /** The list that this page is one item of. */
  back?: { href: string; title: string };
}

export function PageHead({ title, actions, back }: HeadProps) {
  useEffect(() => pageTitle.set(title), [title]);
  return (
    <header class="page-head">
      <span class="narrow-only"><Button kind="quiet" icon="menu" label="Menu" onClick={() => drawerOpen.set(true)} /></span>
      {back && <a class="back" href={back.href}>{back.title}</a>}
      <h1>{title}</h1>
      <div class="row">{actions}</div>
    </header>
  );
}

export function Page({ lead, children, ...head }: HeadProps & { lead?: ComponentChildren; children: ComponentChildren }) {
  return (
    <>
      <PageHead {...head} />
      <div class="page-scroll" tabIndex={0} role="region" aria-label={`${head.title} page`}>
        <div class="page stack">
          {lead && <p class="muted">{lead}</p>}
          {children}
        </div>
      </div>
    </>
  );
}

export function Card({ title, actions, children }: { title?: string; actions?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card stack">
      {(title || actions) && <div class="row spread">{title && <h2>{title}</h2>}<div class="row">{actions}</div></div>}
      {children}
    </section>
  );
}

/** Links to the parts of a screen. `current` is the href of the one shown. */
export function Tabs({ label, tabs, current }: { label: string; tabs: { href: string; title: string }[]; current: string }) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => <a key={tab.href} href={tab.href} aria-current={tab.href === current ? "page" : undefined}>{tab.title}</a>)}
    </nav>
  );
}
