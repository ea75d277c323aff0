import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, gateway, inspect, test } from "./harness";
import { button, closeDialog, fill, link, row, send } from "./steps";

const stranger = { id: 7007, is_bot: false, first_name: "<b>Ada</b>" };
const updates = [{ update_id: 1, message: { message_id: 1, date: Math.floor(Date.now() / 1000), from: stranger, chat: { id: stranger.id, type: "private" }, text: "Hello" } }];
const botAnswers: Record<string, unknown> = {
  getMe: { id: 1, is_bot: true, first_name: "Bot", username: "test_bot", can_read_all_group_messages: true }, getWebhookInfo: { url: "" }, sendMessage: { message_id: 2, chat: { id: stranger.id } },
};

// Enough of Telegram's Bot API for one stranger to write, and a calendar.
const outside = createServer((request, response) => {
  const method = request.url?.split("/").pop() ?? "";
  if (method === "school.ics") return void response.end("BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:test\r\nEND:VCALENDAR\r\n");
  const result = method === "getUpdates" ? updates.splice(0) : (botAnswers[method] ?? true);
  setTimeout(() => response.end(JSON.stringify({ ok: true, result })), method === "getUpdates" ? 200 : 0);
});
let config: string;
let address: string;
test.beforeAll(async () => {
  config = await gateway.read("config.yaml");
  await once(outside.listen(0, "127.0.0.1"), "listening");
  address = `http://127.0.0.1:${(outside.address() as AddressInfo).port}`;
});
test.afterAll(async () => {
  await gateway.write("config.yaml", config);
  outside.close();
  outside.closeAllConnections();
});

test("a channel, an MCP server and a calendar are connected", async ({ page }) => {
  await page.goto("/#/channels");
  await button(page, "Add a channel").click();
  await fill(page, { "The token from @BotFather": "123456:token-of-the-test-bot", "The address of your own Bot API server (optional)": address }, "Test and add");
  await expect(page.getByRole("dialog")).toContainText("Telegram is added");
  await inspect(page, "channel-added");
  expect(await gateway.read("config.yaml")).not.toContain("token-of-the-test-bot");
  await expect.poll(async () => JSON.stringify(await gateway.api("GET", "/channels/pairings")), { intervals: [100] }).toContain("7007");
  await page.reload();
  await expect(row(page, "7007 on telegram")).toContainText("<b>Ada</b>");
  await inspect(page, "channels");
  await button(page, "Let in 7007").click();
  await page.getByLabel("Whose account it is").selectOption("owner");
  await button(page, "Let them talk").click();
  await expect(page.getByText("Nobody is waiting")).toBeVisible();
  await button(page, "Check the channels").click();
  await expect(page.getByRole("dialog")).toContainText("test_bot");
  await closeDialog(page);
  await gateway.api("DELETE", "/users/owner/identities?channel=telegram&identifier=7007");

  await page.goto("/#/integrations");
  await page.getByLabel("Find a service").fill("CHAT");
  await expect(button(page, "Change Telegram")).toBeVisible();
  await expect(button(page, "Add Anthropic")).toBeHidden();
  await inspect(page, "catalogue");

  await page.goto("/#/channels");
  await button(page, "Remove Telegram").click();
  await button(page, "Remove").click();
  await expect(button(page, "Remove Telegram")).toBeHidden();
  expect(JSON.stringify(await gateway.api("GET", "/vault"))).not.toContain("telegram");
  await page.goto("/#/integrations");

  await link(page, "MCP servers").click();
  await button(page, "Add a server").click();
  await fill(page, { Name: "itself", Address: `${process.env.CONSOLE_URL}/mcp`, Token: process.env.CONSOLE_TOKEN ?? "" }, "Test and add");
  const reads = page.getByRole("checkbox", { name: "Only reads" }).first();
  await reads.click();
  await expect.poll(() => gateway.read("config.yaml")).toContain("read_only");
  await expect(reads).toBeChecked();
  await inspect(page, "mcp-server");
  await button(page, "Remove itself").click();
  await button(page, "Remove").click();
  await expect(page.getByText("No MCP servers")).toBeVisible();

  await link(page, "Mail and calendar").click();
  await button(page, "Add an account").click();
  await page.getByText("Servers and calendars").click();
  await fill(page, { Name: "school", "Address of an .ics file": `${address}/school.ics` }, "Save and test");
  await expect(page.getByRole("dialog").locator(".tone-success")).toContainText("ICS");
  await closeDialog(page);
  await expect(row(page, "school")).toContainText("Calendar");
  await inspect(page, "accounts");
});

test("a space shows its progress, and its tasks stay out of the chat list", async ({ page }) => {
  await gateway.script("Collect the news", { text: "Three items.", hold: "news" });
  await gateway.script("Write the letter", { calls: [{ name: "write_space", arguments: { kind: "artifact", name: "letter.md", content: "Dear all" } }] }, { text: "Written." });
  await page.goto("/#/teams/agents");
  await button(page, "Add an agent").click();
  await fill(page, { Id: "Scout", Description: "Finds: things." }, "Add");
  await expect(page.getByLabel("agents/scout/agent.yaml")).toHaveValue('description: "Finds: things."\n');
  await fill(page, { "agents/scout/agent.yaml": "description: Finds things out.\ntemperature: 9\n" }, "Save");
  await expect(page.getByText("agent.yaml:2")).toBeVisible();
  await inspect(page, "agent");
  await fill(page, { "agents/scout/agent.yaml": "description: Finds things out.\n" }, "Save");
  await expect(page.getByText("No changes")).toBeVisible();
  await link(page, "Agents").click();
  await expect(page.getByText("Finds things out.")).toBeVisible();
  await inspect(page, "agents");
  await link(page, "Spaces").click();
  await button(page, "Start a space").click();
  await page.getByLabel("Agent", { exact: true }).selectOption("scout");
  await button(page, "Add a task").click();
  await page.getByLabel("Needs task 1").check();
  await fill(page, { Name: "Newsletter", Goal: "Publish it.", "Task 1": "Collect the news", "Task 2": "Write the letter" }, "Start");
  await expect(page.getByRole("list", { name: "Plan" })).toContainText(/task1.*running.*task2.*pending/);
  await inspect(page, "space");
  await gateway.release("news");
  await expect(page.getByText("2 of 2 done")).toBeVisible();
  await expect(page.getByText("letter.md")).toBeVisible();
  await page.locator(".facts a").click();
  await expect(page.locator(".tree")).toContainText(/task1.*scout.*completed/);
  await inspect(page, "children");
  await link(page, "Runs").click();
  await expect(row(page, "Task for scout").getByRole("link")).toHaveText("Collect the news");
  expect(JSON.stringify(await gateway.api("GET", "/conversations"))).toContain("task-");
  await expect(page.getByRole("navigation", { name: "Conversations" })).not.toContainText(/task-|space-/);
});

test("questions are answered in the chat, a sleep is called off, and a run is stopped", async ({ page }) => {
  const ask = (question: string) => ({ calls: [{ name: "ask_user", arguments: { question } }] });
  await gateway.script("Book a table", ask("For **how many**?"), { calls: [{ name: "delegate", arguments: { agent: "careful", task: "Pick a place" } }] }, { calls: [{ name: "sleep", arguments: { until: "in 2h", note: "Confirm" } }] });
  await gateway.script("Pick a place", ask("Inside or outside?"), { calls: [{ name: "write_file", arguments: { path: "place.md", content: "Terrace" } }] }, { text: "The terrace." });
  await gateway.write("agents/careful/agent.yaml", "require_approval: [write_file]\n");
  await page.goto("/#/chat/dinner");
  await fill(page, { Message: "Book a table" }, "Send");
  const question = page.getByRole("region", { name: "Question" });
  await expect(question).toContainText("For how many?");
  await expect(page).toHaveTitle(/^\(1\)/);
  await inspect(page, "question");
  await fill(page, { Message: "Four" }, "Send");
  await expect(page.getByText("You answered: Four")).toBeVisible();
  await expect(question).toContainText("Inside or outside?");
  await page.goto("/#/approvals");
  await expect(page.getByRole("heading", { name: "Approvals" })).toBeVisible();
  await expect(question).toContainText("Inside or outside?");
  await page.goBack();
  await expect(page.getByText("Four")).toHaveText("You answered: Four");
  await fill(page, { "Your answer": "Outside" }, "Answer");
  await button(page, "Approve").click();
  await expect(page.getByRole("log").locator(".markdown").last()).toContainText("I will carry on");
  await page.goto("/#/automations/sleeps");
  await expect(row(page, "dinner")).toBeVisible();
  await link(page, "dinner").click();
  await expect(page.getByText("The agent carries on")).toBeVisible();
  await expect(page.getByText("It no longer waits for an answer.")).toBeVisible();
  await expect(page.getByText("carries on in 2 h")).toBeVisible();
  await inspect(page, "sleep");
  await button(page, "Call it off").click();
  await expect(page.getByText("The agent carries on")).toBeHidden();

  await gateway.script("Take your time", { text: "Well", hold: "never" });
  await page.goto(`/#/runs/${(await send("dinner", "Take your time", "running")).id}`);
  await button(page, "Stop").click();
  await expect(page.locator(".facts")).toContainText("cancelled");
});
