import { Store } from "./store";

export interface ScreenProps {
  /** The parts of the address after the screen's own: ["42"] for #/runs/42. */
  path: string[];
  query: URLSearchParams;
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function read(): ScreenProps {
  const [path = "", query = ""] = location.hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(query) };
}

/** The whole address, the screen's name included. */
export const route = new Store(read());
addEventListener("hashchange", () => route.set(read()));

/** Makes an address: href("runs", id). */
export function href(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

export function navigate(to: string, { replace = false } = {}): void {
  if (replace) location.replace(to);
  else location.assign(to);
}
