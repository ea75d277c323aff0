/** The gateway honours the sign-in cookie only beside its key in this header. */
export const keyHeader = "X-Holdfast-Console";

// Unlike a cookie, this storage is never shown to another port of the host.
const stored = "holdfast-key";

// What this tab shows belongs to whoever was signed in before another tab changed that.
addEventListener("storage", ({ key }) => key === stored && location.reload());

/** Without a key the header is still needed, by the sign-in modes that have no cookie. */
export function consoleHeader(): Record<string, string> {
  return { [keyHeader]: localStorage.getItem(stored) ?? "1" };
}

export function keepKey(key: string | null): void {
  if (key) localStorage.setItem(stored, key);
  else localStorage.removeItem(stored);
}

/** Takes the key that a sign-in link left in the address, and goes on to the link's page. Gives false if that is not the console. */
export async function takeKey(): Promise<boolean> {
  const handed = new URLSearchParams(location.hash.slice(1));
  const key = handed.get("key");
  if (!key) return true;
  // Any site can link here, so a key must prove itself before it replaces one that works.
  const proof = await fetch("/api/v1/status", { headers: { [keyHeader]: key } }).catch(() => undefined);
  if (proof?.ok) keepKey(key);
  const next = new URL((proof?.ok && handed.get("next")) || "/", location.origin);
  const local = next.origin === location.origin;
  if (local && next.pathname !== "/") {
    location.replace(next);
    return false;
  }
  history.replaceState(null, "", `/${local ? next.hash : ""}`);
  dispatchEvent(new HashChangeEvent("hashchange"));
  return true;
}
