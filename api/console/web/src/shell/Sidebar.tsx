import type { Schema } from "../api/client";
import type { Screen } from "../screens";
import { Badge, Button, drawerOpen, href, Icon } from "../ui";
import { Conversations } from "./Conversations";
import { signOut } from "./SignIn";
import { switchTheme } from "./theme";

interface SidebarProps {
  who: Schema<"Principal">;
  screens: Screen[];
  current?: Screen;
  /** How many approvals wait, or "" for none. */
  waiting: string;
}

export function Sidebar({ who, screens, current, waiting }: SidebarProps) {
  const links = (group?: string) =>
    screens.filter((screen) => screen.group === group).map((screen) => (
      <a key={screen.path} class="nav-link" href={href(screen.path)} aria-current={screen === current ? "page" : undefined}>
        <Icon name={screen.icon} />
        {screen.title}
        {screen.path === "approvals" && waiting && <Badge tone="warning">{waiting}</Badge>}
      </a>
    ));
  return (
    <aside class="sidebar" aria-label="Sidebar" onClick={(event) => (event.target as Element).closest("a") && drawerOpen.set(false)}>
      <div class="brand">
        <img src="/console/icon.svg" alt="" width="26" height="26" />
        Holdfast
        <span class="narrow-only"><Button kind="quiet" icon="close" label="Close the menu" onClick={() => drawerOpen.set(false)} /></span>
      </div>
      <div class="sidebar-scroll">
        <nav aria-label="Screens">
          {links()}
          {[...new Set(screens.flatMap((screen) => screen.group ?? []))].map((group) => (
            <details key={group} open={current?.group === group}>
              <summary class="nav-link"><Icon name="chevron" />{group}</summary>
              {links(group)}
            </details>
          ))}
        </nav>
        <Conversations />
      </div>
      <div class="row sidebar-foot">
        <span class="grow muted">{who.id}</span>
        {who.admin && <a class="button quiet square" href="/temporal/" target="_blank" aria-label="Temporal UI" title="Temporal UI"><Icon name="external" /></a>}
        <Button kind="quiet" icon="theme" label="Switch between light and dark" onClick={switchTheme} />
        <Button kind="quiet" icon="leave" label="Sign out" onClick={signOut} />
      </div>
    </aside>
  );
}
