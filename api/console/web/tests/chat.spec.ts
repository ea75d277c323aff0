import { readdirSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import type { Page } from "@playwright/test";
import { expect, gateway, inspect, test } from "./harness";

async function say(page: Page, message: string): Promise<void> {
  const box = page.getByRole("textbox", { name: "Message" });
  await box.fill(message);
  await box.press("Enter");
  await expect(box).toHaveValue("");
}

const call = (name: string, given: unknown) => ({ calls: [{ name, arguments: given }] });
const add = (id: string, type: string, props: unknown) => ({ op: "add", path: "/components/-", value: { id, type, props } });

let config = "";
test.beforeEach(async () => {
  config = await gateway.read("config.yaml");
});
test.afterEach(() => gateway.write("config.yaml", config));

test("every script together is under 250 KB gzipped", () => {
  const scripts = readdirSync("../dist").filter((name) => name.endsWith(".js"));
  expect(scripts.reduce((sum, name) => sum + gzipSync(readFileSync(`../dist/${name}`)).length, 0)).toBeLessThan(250_000);
});

test("a first run sets up a provider, then chats", async ({ page }) => {
  await gateway.write("config.yaml", "gateway: {rate_limit: 0}\n");
  await gateway.script("word OK", { status: 401, text: "Wrong key" });
  await page.goto("/");
  await page.getByLabel("Provider").selectOption("custom");
  await page.getByLabel("Address").fill(/http\S+\/v1/.exec(config)?.[0] ?? "");
  await page.getByLabel("API key").fill("first-run-key-123456");
  await page.getByLabel("Model").fill("tiny");
  await page.getByRole("button", { name: "Test and start" }).click();
  await expect(page.getByRole("alert")).toContainText("refused the API key");
  expect(await gateway.read("config.yaml")).not.toContain("custom");
  await inspect(page, "setup");

  await gateway.script("word OK", { text: "OK" });
  await page.getByRole("button", { name: "Test and start" }).click();
  await expect(page.getByRole("textbox", { name: "Message" })).toBeFocused();
  expect(await gateway.read("config.yaml")).toContain("vault:channel:model:custom/api-key");
  await gateway.api("DELETE", "/vault/channel:model:custom/api-key");
  await gateway.write("config.yaml", config.replace("agent:", "agent:\n    fallback_models: [claude:other]"));
  await page.reload();
  await page.getByLabel("Model").selectOption("claude:other");
  await inspect(page, "new-chat");

  await gateway.script("Show me markup", { text: '**Bold** <img src=x onerror="alert(1)"> [run](javascript:alert(1)) ![chart](https://pictures.example/?leak=1)\n\n<script>alert(1)</script>' });
  await page.locator("input[type=file]").setInputFiles({ name: "note.pdf", mimeType: "application/pdf", buffer: Buffer.from("%PDF-1.4\n") });
  await say(page, "Show me markup");
  const log = page.getByRole("log");
  await expect(log.locator("strong")).toHaveText("Bold");
  await expect(log).toContainText("<script>alert(1)</script>");
  await expect(log).toContainText("note.pdf");
  await expect(log.locator("img, script")).toHaveCount(0);
  await expect(log.locator(".markdown").getByRole("link")).toHaveText(["chart pictures.example"]);

  await page.keyboard.type("/mod");
  await expect(page.getByRole("option", { name: "/model" })).toBeVisible();
  await inspect(page, "commands");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(log).toContainText("claude:other (chosen for this conversation)");

  await page.getByRole("button", { name: "Rename" }).click();
  await page.getByLabel("Title").fill("Odd text");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog")).toBeHidden();
  const listed = page.getByRole("navigation", { name: "Conversations" });
  await page.getByLabel("Search conversations").fill("never said");
  await expect(listed).toContainText("Nothing matches");
  await page.getByLabel("Search conversations").fill("ME MARKUP");
  await expect(listed.getByRole("link")).toHaveText(["Odd text"]);
  await page.getByRole("button", { name: "Delete" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(listed).toContainText("Nothing matches");
});

test("a reply, an approval and a form all carry on after kill -9", async ({ page }) => {
  await gateway.write("config.yaml", config.replace("agent:", "agent:\n    require_approval: [write_file]"));
  await gateway.write("workspace/packing.md", "# Lisbon\n- Passport\n- Umbrella\n");
  const log = page.getByRole("log");
  const open = (title: string) => page.getByRole("navigation", { name: "Conversations" }).getByRole("link", { name: title }).click();
  const fresh = async (message: string) => {
    await page.getByRole("link", { name: "New chat" }).click();
    await expect(page.getByRole("heading", { name: "New chat" })).toBeVisible();
    await say(page, message);
  };
  await page.goto("/");

  await gateway.script("Find me a train", call("show_ui", { surface: "trains", ops: [
    add("times", "table", { columns: ["Leaves", "Arrives", "Train"], rows: [["08:09", "11:02", "Alfa Pendular"], ["09:30", "12:48", "Intercidades"]] }),
    add("fares", "chart", { title: "Fares in euros", series: [{ label: "08:09", value: 34 }, { label: "09:30", value: 27 }] }),
    add("book", "form", { title: "Your choice", submitLabel: "Note it down", fields: [{ id: "train", label: "Train", type: "select", options: ["08:09", "09:30"], required: true }] }),
  ] }), { text: "The later one is cheaper. Which suits you?" });
  await say(page, "Find me a train to Porto on Friday");
  await expect(log).toContainText("Which suits you?");
  await expect(log.getByRole("cell", { name: "Intercidades" })).toBeVisible();
  await inspect(page, "surface");

  await gateway.script("Update my packing list",
    { text: "It will be warm and dry, so I would swap the umbrella for a hat.", ...call("write_file", { path: "packing.md", content: "# Lisbon\n- Passport\n- Sun hat\n" }) }, { text: "The list is saved." });
  await fresh("Update my packing list for a sunny week");
  await expect(log.locator(".diff .added")).toHaveText("+- Sun hat");
  await expect(page).toHaveTitle(/^\(1\) /);
  await inspect(page, "approval");

  await gateway.script("Count for me", { text: "One two three four.", hold: "counting" });
  await fresh("Count for me");
  await expect(log.locator(".markdown")).toHaveText(["One two three four."]);
  await say(page, "And then greet me");
  await expect(log).toContainText("Queued");
  await page.reload();
  await expect(log.locator(".markdown")).toHaveText(["One two three four."]);

  await gateway.script("Count for me", { text: "One two three four five." });
  await gateway.restart();
  await expect(log.locator(".markdown")).toHaveText(["One two three four five.", "Hello."]);

  await open("Update my packing list");
  await log.getByRole("button", { name: "Approve" }).click();
  await expect(log).toContainText("The list is saved.");
  expect(await gateway.read("workspace/packing.md")).toContain("Sun hat");
  await expect(page).not.toHaveTitle(/^\(/);

  await gateway.script('"train": "09:30"', call("show_ui", { surface: "trains", ops: [add("done", "text", { value: "Noted: 09:30", tone: "success" })] }), { text: "Anything else?", hold: "never" });
  await open("Find me a train");
  await log.getByRole("combobox", { name: "Train" }).selectOption("09:30");
  await log.getByRole("button", { name: "Note it down" }).click();
  await expect(log.getByRole("region", { name: "trains" })).toContainText("Your choice: sentNoted: 09:30");
  await expect(log).toContainText("Anything else?");
  await page.getByRole("button", { name: "Stop" }).click();
  await expect(page.getByRole("button", { name: "Stop" })).toBeHidden();
  await expect(log.getByText("Anything else?")).toHaveCount(1);
});

test("the inbox tells of a plan, and approves some of its steps", async ({ page }) => {
  await gateway.write("config.yaml", config.replace("agent:", "agent:\n    require_approval: [write_file]"));
  await page.addInitScript(() => {
    document.hasFocus = () => false;
    Object.assign(window, { Notification: class {
      static permission = "granted";
      constructor(_: string, { body }: { body: string }) {
        document.body.dataset.notified = body;
      }
      close() {}
    } });
  });
  await page.goto("/#/approvals");
  await expect(page.getByText("Nothing is waiting for you")).toBeVisible();
  const steps = ["agenda", "minutes"].map((name) => ({ tool: "write_file", arguments: { path: `${name}.md` }, description: `Write the ${name}` }));
  await gateway.script("Prepare the meeting", call("request_approval", { steps }), { text: "Understood." });
  await gateway.api("POST", "/runs", { conversation: "meeting", message: "Prepare the meeting" });
  await page.getByLabel("2. Write the minutes").uncheck();
  await expect(page.locator("body")).toHaveAttribute("data-notified", "Follow a plan of 2 steps");
  await inspect(page, "inbox");
  await page.setViewportSize({ width: 390, height: 800 });
  await page.getByRole("button", { name: "Menu" }).press("Enter");
  await expect(page.getByRole("link", { name: "Approvals 1" })).toBeVisible();
  await expect(page.getByRole("button", { name: "Close the menu" })).toBeFocused();
  await inspect(page, "menu");
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Approve 1 of 2" }).press("Enter");
  await expect(page.getByText("Nothing is waiting for you")).toBeVisible();
  expect(await gateway.api("GET", "/approvals?conversation=meeting")).toMatchObject({ items: [{ state: "approved", steps: [1], scope: "once" }] });
});

test("a conversation of 2,000 messages loads as it scrolls, and lays out only what is in sight", async ({ page }) => {
  // Commands add two messages each, with no workflow to wait for.
  const command = (message: string) => gateway.api("POST", "/runs", { conversation: "long", message });
  for (let i = 10; i <= 1000; i += 10) {
    await Promise.all(Array.from({ length: 9 }, () => command("/think")));
    await command(`/help ${i}`);
  }
  await page.goto("/#/chat/long");
  const log = page.getByRole("log");
  await expect(log.getByText("/help 1000")).toBeAttached();
  await expect.poll(() => log.evaluate((box) => (box.scrollTo({ top: -box.scrollHeight }), box.querySelectorAll(".said, .markdown").length)), { intervals: [100] }).toBe(2000);
  // The thread's own clock gives a figure that other work on the machine hardly moves.
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const frames = 60;
  const drawn = await log.evaluate(async (box, count) => {
    for (let i = 0; i < count; i++) await new Promise(requestAnimationFrame).then(() => box.scrollBy({ top: 120 }));
    return [...box.querySelectorAll(".block > :first-child")].filter((turn) => turn.checkVisibility({ contentVisibilityAuto: true })).length;
  }, frames);
  const { metrics } = await devtools.send("Performance.getMetrics");
  const seconds = metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN;
  console.log(`Scrolling costs the main thread ${((1000 * seconds) / frames).toFixed(1)} ms a frame`);
  expect(drawn).toBeLessThan(8);
});
