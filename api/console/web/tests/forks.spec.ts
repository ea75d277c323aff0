import { expect, gateway, inspect, test } from "./harness";

test("a run is replayed, forked and compared, and its calls are backtested", async ({ page }) => {
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const read = { calls: [{ name: "read_file", arguments: { path: "trip.txt" } }] };
  const write = { calls: [{ name: "write_file", arguments: { path: "packing.txt", content: "Boots" } }] };
  await gateway.write("workspace/trip.txt", "Oslo, in January");
  await gateway.script("What do I pack", read, write, { text: "Pack boots." });
  const run = await gateway.api<{ id: string }>("POST", "/runs", { conversation: "packing", message: "What do I pack for the trip?" });
  await page.goto(`/#/runs/${run.id}`);
  await button("Fork").click();
  await gateway.script("What do I pack", read, write, { text: "Pack boots, and a warm coat." });
  await page.getByLabel("Ask again from").selectOption("2");
  await button("Start the fork").click();
  await expect(page.getByRole("heading", { level: 3 }).filter({ hasText: "Step" })).toHaveText([/before the fork/, /same/, /differs/]);
  await expect(page.getByRole("group", { name: "Fork" }).nth(1)).toContainText("from the record");
  await inspect(page, "fork");

  await page.getByRole("link", { name: "Original", exact: true }).click();
  await expect(page.getByRole("link", { name: "From step 2" })).toBeVisible();
  await button("Replay").click();
  await expect(page.getByRole("dialog")).toContainText("No divergence");
  await page.keyboard.press("Escape");

  await page.goto("/#/rules/backtest");
  await page.getByLabel("Try").selectOption("policy");
  await page.getByLabel("Policy", { exact: true }).fill('@id("no-lists") forbid(principal, action, resource) when { context.path == "/workspace/packing.txt" };');
  await button("Backtest").click();
  await expect(page.getByRole("row").filter({ hasText: "no-lists" })).toContainText("packing.txt");
  await inspect(page, "backtest");
});
