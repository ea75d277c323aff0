import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { expect, gateway, inspect, test } from "./harness";
import { button, closeDialog, fill, link, row, type Run, send } from "./steps";

const markup = "<img src=/x onerror=alert(1)>";

// The receiver of a schedule's result refuses it the first time.
let posts = 0;
const receiver = createServer((_, response) => response.writeHead(posts++ ? 200 : 400, { Connection: "close" }).end());
let config: string;
let rules: string;
let folder: string;
test.beforeAll(async () => {
  folder = mkdtempSync(`${tmpdir()}/recipes-`);
  [config, rules] = [await gateway.read("config.yaml"), await gateway.read("rules.yaml")];
  await new Promise<void>((listening) => receiver.listen(0, "127.0.0.1", listening));
  const outbound = `{name: ops, url: "http://127.0.0.1:${(receiver.address() as AddressInfo).port}", secret: literal-of-the-receiver}`;
  await gateway.write("config.yaml", `${config}\n# Results go here.\nwebhooks: {outbound: [${outbound}]}\n`);
});
test.afterAll(async () => {
  receiver.close();
  await gateway.write("config.yaml", config);
  rmSync(folder, { recursive: true });
  await gateway.write("rules.yaml", rules);
});

test("the config, rules and notes are checked, and never overwrite a newer version", async ({ page }) => {
  await page.goto("/#/config");
  const editor = page.getByLabel("The config file");
  await expect(editor).toHaveValue(/secret: hidden-secret-/);
  const shown = await editor.inputValue();
  await fill(page, { "The config file": `timezon: UTC\n${shown}` }, "Save");
  await expect(page.getByRole("alert")).toContainText('config.yaml:1: timezon: unknown key; did you mean "timezone"?');
  await inspect(page, "config");
  await editor.fill(`${shown}prices: [{model: "lab:*", input: 3, output: 15}]\n`);
  await editor.press("Control+s");
  await expect(page.getByText("No changes")).toBeVisible();
  expect(await gateway.read("config.yaml")).toMatch(/# Results go here.\n.*literal-of-the-receiver.*\nprices/);

  await page.goto("/#/rules/edit");
  const rule = 'id: no-write-after-web\n    trigger: "content from the internet or another outside source has been read"\n    effect: "any write: files, mail or calls that change something"';
  await fill(page, { "rules.yaml": `rules:\n  - ${rule}\n` }, "Save");
  await expect(page.getByText("No changes")).toBeVisible();
  await link(page, "Rules").click();
  await expect(row(page, "no-write-after-web")).toContainText("ask");
  await inspect(page, "rules");
  await link(page, "Explain").click();
  await page.getByLabel("After reading something from outside").check();
  await button(page, "Explain").click();
  await expect(page.getByText("You would be asked first.")).toBeVisible();
  await inspect(page, "explain");

  await gateway.write("memory/topics/travel.md", "# Travel\n\nThe night train to Vienna leaves at 21:40.\n");
  await page.goto("/#/memory");
  await expect(link(page, "topics/travel.md")).toBeVisible();
  await inspect(page, "memory");
  await link(page, "SOUL.md").click();
  await page.getByLabel("/persona/SOUL.md").fill("Be brief.\n");
  await gateway.write("SOUL.md", "Be kind, said another editor.\n");
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("has changed since you opened it");
  await inspect(page, "note");
  await button(page, "Open the newer version").click();
  await expect(page.getByLabel("/persona/SOUL.md")).toHaveValue("Be kind, said another editor.\n");
  await page.getByText("Your unsaved text").click();
  await expect(page.getByText("Be brief.")).toBeVisible();

  await page.goto("/#/memory/facts");
  await button(page, "New fact").click();
  await fill(page, { Name: "seat", "What to remember": "Prefers a window seat on the train." }, "Save");
  await expect(row(page, "window seat")).toBeVisible();
  await inspect(page, "facts");
  await link(page, "Search").click();
  await fill(page, { "Words or a question": "train" }, "Search");
  await expect(page.getByText("leaves at 21:40")).toBeVisible();
  await inspect(page, "memory-search");
});

test("a run is found, and shows its steps, its cost and what the model was sent", async ({ page }) => {
  await gateway.write("workspace/itinerary.txt", `Friday: night train to Vienna.\n${markup}\n`);
  await gateway.script("itinerary", { calls: [{ name: "read_file", arguments: { path: "itinerary.txt" } }] }, { text: "You leave on Friday, by the night train." });
  await gateway.script("exchange rate", { status: 401, text: "The key was refused." });
  await send("vienna", "What does my itinerary say about Friday?", "completed");
  await send("money", "Look up the exchange rate for the trip", "failed");

  await page.goto("/#/runs");
  await expect(row(page, "my itinerary")).toContainText("$0.0");
  await inspect(page, "runs");
  await page.getByLabel("State").selectOption("failed");
  await expect(row(page, "exchange rate")).toBeVisible();
  await expect(row(page, "my itinerary")).toBeHidden();
  await page.getByLabel("State").selectOption("");
  await link(page, "What does my itinerary say about Friday?").click();
  await expect(page.getByRole("listitem").filter({ hasText: "Guard's verdict" })).toContainText("allow");
  await expect(page.getByText(markup)).toBeVisible();
  await inspect(page, "run");
  const workflow = await link(page, "Temporal UI").getAttribute("href");
  expect((await page.request.get(String(workflow).replace("/temporal/", "/temporal/api/v1/"))).status()).toBe(200);
  await button(page, "What the model was sent at step 2").click();
  await expect(page.getByRole("dialog")).toContainText("Friday: night train to Vienna.");
  await page.getByText("System prompt").click();
  await expect(page.getByRole("dialog")).toContainText("You are a personal agent");
  await inspect(page, "run-request");

  await gateway.script("Try the busy model", { status: 503, text: "Overloaded." });
  const busy = await gateway.api<Run>("POST", "/runs", { conversation: "busy", message: "Try the busy model" });
  await page.goto(`/#/runs/${busy.id}`);
  await expect(page.getByText("Model failed, to be retried").first()).toBeVisible();
  await expect(button(page, "What the model was sent at step 1")).toBeVisible();

  await gateway.write("rules.yaml", 'rules: [{id: memory-write, trigger: always, effect: "changing memory or the agent\'s own files, such as SOUL.md"}]\n');
  await gateway.script("my hotel", { calls: [{ name: "memory_store", arguments: { key: "hotel", content: "Pension Nossek" } }] }, { text: "Noted." });
  const asking = await send("vienna", "Remember my hotel", "awaiting_approval");
  const { items } = await gateway.api<{ items: { id: string; run_id: string }[] }>("GET", "/approvals?state=pending");
  await gateway.api("POST", `/approvals/${items.find((approval) => approval.run_id === asking.id)?.id}`, { decision: "approve", scope: "conversation" });
  await page.goto("/#/rules/grants");
  await expect(row(page, "Lifts memory-write")).toBeVisible();
  await inspect(page, "grants");
  await row(page, "Lifts memory-write").getByRole("button").click();
  await button(page, "Revoke").click();
  await expect(row(page, "Lifts memory-write")).toBeHidden();

  await page.goto("/#/usage");
  await expect(page.getByRole("img", { name: "Tokens by day" })).toBeVisible();
  await inspect(page, "usage");
});

test("a schedule and a webhook are made, run, and their results resent", async ({ page }) => {
  await page.goto("/#/automations");
  await button(page, "New schedule").click();
  await page.getByLabel("When").fill("0 25 * * *");
  await expect(page.getByRole("dialog")).toContainText("cannot be used");
  await page.getByLabel("When").fill("30 7 * * 1-5");
  await expect(page.getByRole("dialog")).toContainText("Every weekday at 07:30");
  await inspect(page, "schedule-form");
  await page.getByText("More options").click();
  await fill(page, { Name: "Morning briefing", Task: "Sum up my calendar and the weather.", "Result goes to": "webhook:ops" }, "Add the schedule");
  await button(page, "Run now: Morning briefing").click();
  await expect(row(page, "Morning briefing")).toContainText("undelivered");
  await inspect(page, "schedules");
  await link(page, "Morning briefing").click();
  await button(page, "Resend").click();
  await expect(page.getByRole("cell", { name: "ok", exact: true })).toBeVisible();
  expect(posts).toBe(2);
  await button(page, "Edit the schedule").click();
  await fill(page, { When: "weekly fri 17:00" }, "Save");
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(page.getByText("Every Friday at 17:00")).toBeVisible();
  await button(page, "Pause").click();
  await expect(button(page, "Resume")).toBeVisible();
  await inspect(page, "schedule");

  await page.goto("/#/automations/webhooks");
  await button(page, "New webhook").click();
  await fill(page, { Name: "github", "What the agent should do": "Triage this." }, "Add the webhook");
  await expect(page.getByRole("dialog")).toContainText("not shown again");
  await closeDialog(page);
  await link(page, "github").click();
  await button(page, "Send a sample").click();
  await button(page, "Run again").click();
  await expect(row(page, "accepted")).toHaveCount(2);
  await inspect(page, "webhook");
  await link(page, "Webhooks").click();
  await expect(row(page, "/webhooks/github")).toBeVisible();
  await inspect(page, "webhooks");
  await link(page, "Outgoing").click();
  await expect(row(page, "delivered").first()).toBeVisible();
  await inspect(page, "outgoing");
});

test("a skill, a secret, a user and a token are set up, and the journal is verified", async ({ page }) => {
  await gateway.write("skills/trains/SKILL.md", "---\nname: trains\ndescription: Finds the next trains and their platforms.\n---\n`curl https://api.trains.dev/next?k=$TRAINS_API_KEY`\n");
  await page.goto("/#/skills");
  await expect(link(page, "Set up trains")).toBeVisible();
  await inspect(page, "skills");
  await link(page, "Set up trains").click();
  await button(page, "Allow api.trains.dev").click();
  await fill(page, { TRAINS_API_KEY: "key-of-the-trains" }, "Save");
  await expect(page.getByText("It has a value.")).toBeVisible();
  await expect(page.getByLabel("Hosts that it may reach")).toHaveValue("api.trains.dev");
  await inspect(page, "skill");
  await gateway.api("POST", "/skills/trains/trust", { hash: (await gateway.api<{ hash: string }>("GET", "/skills/trains/setup")).hash });
  await gateway.write("skills/trains/notes.md", "Added later.");
  await page.reload();
  await button(page, "Trust it as it is now").click();
  await expect(page.locator(".facts")).toContainText("trusted");
  await page.goto("/#/skills/hosts");
  await button(page, "Allow a host").click();
  await fill(page, { Host: "maps.trains.dev", "The skill's name": "trains" }, "Allow it");
  await button(page, "Revoke maps.trains.dev").click();
  await button(page, "Revoke").click();
  await expect(page.getByText("No hosts granted")).toBeVisible();
  await page.goto("/#/skills/folders");
  await button(page, "Add a folder").click();
  await fill(page, { Path: folder, Name: "recipes" }, "Add the folder");
  await expect(row(page, "read only")).toBeVisible();
  await inspect(page, "folders");
  await button(page, "Remove recipes").click();
  await button(page, "Remove").click();
  await expect(page.getByText("No folders added")).toBeVisible();

  await page.goto("/#/vault");
  await button(page, "New secret").click();
  await fill(page, { Name: "bank", Value: "key-of-the-bank" }, "Store it");
  await expect(row(page, "principal:owner/bank")).toBeVisible();
  await expect(row(page, "skill:trains/")).toBeVisible();
  await inspect(page, "vault");

  await page.goto("/#/health");
  await button(page, "Test them").click();
  await button(page, "Verify").click();
  await expect(page.getByText("The journal is intact.")).toBeVisible();
  await button(page, "Try each part").click();
  await expect(row(page, "PostgreSQL and Temporal answer")).toContainText("ok");
  await inspect(page, "health");

  const theirs = mkdtempSync(`${tmpdir()}/import-`);
  writeFileSync(`${theirs}/openclaw.json`, "{mystery: 1}");
  await page.goto("/#/import");
  await fill(page, { "Its folder": theirs }, "Preview");
  await expect(row(page, "mystery")).toContainText("not carried");
  await inspect(page, "import");
  await button(page, "Import it").click();
  await expect(page.getByText("Nothing has changed yet")).toBeHidden();
  await expect(row(page, "mystery")).toBeVisible();
  rmSync(theirs, { recursive: true });
  await button(page, "Resume what is paused").click();
  await button(page, "Start them").click();
  await expect(page.getByText("There was nothing to do")).toBeVisible();

  await page.goto("/#/people");
  await button(page, "Add a user").click();
  await page.getByLabel("Role").selectOption("child");
  await fill(page, { Id: "robin", Name: "Robin" }, "Add the user");
  await fill(page, { "Tokens a day": "200000" }, "Save");
  await expect(page.getByText("of 200K")).toBeVisible();
  await inspect(page, "user");
  await link(page, "Users").click();
  await expect(row(page, "Robin")).toContainText("200K tokens");
  await inspect(page, "users");
  await link(page, "Devices").click();
  await expect(page.getByText("No devices")).toBeVisible();
  await inspect(page, "devices");
  await link(page, "Tokens").click();
  await button(page, "New token").click();
  await page.getByLabel("Acts as").selectOption("robin");
  await fill(page, { "What it is for": "Robin's tablet" }, "Make the token");
  const token = await page.getByRole("dialog").locator("pre").innerText();
  await closeDialog(page);
  await inspect(page, "tokens");

  await button(page, "Sign out").click();
  await page.getByLabel("Or enter a token or password").fill(token);
  await page.keyboard.press("Enter");
  const screens = page.getByRole("navigation", { name: "Screens" });
  await expect(screens).toContainText("Memory");
  await expect(screens).not.toContainText(/Automations|Vault|Config|Health/);
  await page.goto("/#/memory/file/%2Fpersona%2FSOUL.md");
  await expect(page.getByText("only an admin can change it")).toBeVisible();
  await page.goto("/#/config");
  await expect(page.getByText("There is no such page")).toBeVisible();
});
