import { test as base, expect, type Page } from "@playwright/test";
import axe from "axe-core";

export { expect };

/** One answer of the scripted model. */
export interface Reply {
  text?: string;
  calls?: { name: string; arguments: unknown }[];
  /** The reply pauses after its text until `gateway.release` is given this name. */
  hold?: string;
  /** An HTTP status to fail with. */
  status?: number;
}

async function post<T>(url: string, method: string, body?: unknown): Promise<T> {
  const response = await fetch(url, {
    method,
    headers: { Authorization: `Bearer ${process.env.CONSOLE_TOKEN}`, "Content-Type": "application/json", Connection: "close" },
    body: body === undefined ? undefined : JSON.stringify(body),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${url}: ${response.status} ${text}`);
  return (text ? JSON.parse(text) : undefined) as T;
}

const control = <T = undefined>(action: string, body: unknown = {}) => post<T>(`${process.env.CONSOLE_CONTROL}/${action}`, "POST", body);

/** The one gateway that all specs share. Give your conversations and files names of their own. */
export const gateway = {
  /** Calls a route below /api/v1 as the owner. */
  api: <T = unknown>(method: string, path: string, body?: unknown) => post<T>(`${process.env.CONSOLE_URL}/api/v1${path}`, method, body),
  /** A message that contains `when` gets these replies, one for each model step. Any other gets "Hello." */
  script: (when: string, ...replies: Reply[]) => control("script", { when, replies }),
  release: (name: string) => control("release", { name }),
  write: (name: string, content: string) => control("write", { name, content }),
  read: (name: string) => control<string>("read", { name }),
  /** kill -9, then a start on the same port. */
  restart: () => control("restart"),
};

/** Gives a signed-in page, and fails a test whose page throws, breaks its CSP or asks another host for anything. */
export const test = base.extend({
  page: async ({ page, baseURL }, provide) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => /^http/.test(request.url()) && !request.url().startsWith(`${baseURL}/`) && faults.push(`asked for ${request.url()}`));
    if (process.env.CONSOLE_FROM_DISK) {
      await page.route("**/console/*", (route) => route.fulfill({ path: `../dist/${route.request().url().split("/").pop()}` }));
    }
    const link = await gateway.api<{ url: string }>("POST", "/sign-in-links", { next: "/health" });
    await page.goto(link.url, { waitUntil: "commit" });
    await page.waitForURL("/health");
    await provide(page);
    expect(faults).toEqual([]);
  },
});

/** Fails on serious axe findings. With CONSOLE_SHOTS naming a folder, it does so in both themes and widths, and saves a picture of each. */
export async function inspect(page: Page, name: string): Promise<void> {
  const folder = process.env.CONSOLE_SHOTS;
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const views = folder ? ([[390, "light"], [390, "dark"], [1280, "dark"], [1280, "light"]] as const) : [undefined];
  for (const view of views) {
    if (view) {
      await page.setViewportSize({ width: view[0], height: 840 });
      await page.emulateMedia({ colorScheme: view[1] });
      await page.screenshot({ path: `${folder}/${name}-${view.join("-")}.png` });
    }
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'], preload: false })");
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect(serious.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html).join(" ")}`), name).toEqual([]);
  }
}
