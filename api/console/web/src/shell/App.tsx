import { useEffect, useErrorBoundary } from "preact/hooks";
import { type Schema, session } from "../api/client";
import { online, startLive } from "../api/live";
import { type Screen, screens } from "../screens";
import { Confirmation, drawerOpen, Empty, Failure, Loaded, Loading, Page, pageTitle, route, type ScreenProps, Toasts, useData, useStore } from "../ui";
import { Sidebar } from "./Sidebar";
import { loadSession, SignIn } from "./SignIn";
import { useWaiting } from "./waiting";

const narrow = matchMedia("(max-width: 52rem)");
narrow.addEventListener("change", () => drawerOpen.set(false));

export function App() {
  const who = useStore(session);
  const start = useData(loadSession, []);
  return (
    <>
      {who && <Shell key={who.id} who={who} />}
      {who === null && <SignIn />}
      {who === undefined && <main class="gate"><Loaded state={start}>{() => null}</Loaded></main>}
      <Confirmation />
      <Toasts />
    </>
  );
}

function Shell({ who }: { who: Schema<"Principal"> }) {
  const { path: [name, ...path], query } = useStore(route);
  const open = useStore(drawerOpen);
  const connected = useStore(online);
  const title = useStore(pageTitle);
  const waiting = useWaiting();
  const allowed = screens.filter(({ access }) => who.admin || !access || (access === "adults" && who.role !== "child"));
  const screen = name ? allowed.find((candidate) => candidate.path === name) : allowed[0];

  useEffect(() => {
    const stop = new AbortController();
    startLive(who.id, stop.signal);
    return () => stop.abort();
  }, []);
  useEffect(() => {
    document.title = `${waiting && `(${waiting}) `}${title && `${title} · `}Holdfast`;
  }, [title, waiting]);
  useEffect(() => {
    if (open) document.querySelector<HTMLElement>(".sidebar button")?.focus();
  }, [open]);

  return (
    <div class={`shell ${open ? "drawer-open" : ""} ${waiting && "has-waiting"}`} onKeyDown={(event) => event.key === "Escape" && drawerOpen.set(false)}>
      <button class="button skip" onClick={() => document.querySelector("main")?.focus()}>Skip to the page</button>
      <Sidebar who={who} screens={allowed} current={name === "chat" && path.length > 0 ? undefined : screen} waiting={waiting} />
      <div class="scrim" onClick={() => drawerOpen.set(false)} />
      <main tabIndex={-1} inert={open && narrow.matches}>
        {!connected && <p class="offline tone-warning" role="status">Reconnecting to Holdfast… Work in progress will carry on.</p>}
        {screen ? (
          <Lazy key={screen.path} screen={screen} path={path} query={query} />
        ) : (
          <Page title="Not found"><Empty icon="search" title="There is no such page">It may be for admins only. <a href="#/">Go to the chat.</a></Empty></Page>
        )}
      </main>
    </div>
  );
}

function Lazy({ screen, ...props }: ScreenProps & { screen: Screen }) {
  const { data, error } = useData(screen.load, []);
  const [crash] = useErrorBoundary();
  if (error || crash) {
    return <Page title={screen.title}><Failure error={`This page could not be shown. ${error ?? String(crash)}`} retry={() => location.reload()} /></Page>;
  }
  return data ? <data.default {...props} /> : <Page title={screen.title}><Loading /></Page>;
}
