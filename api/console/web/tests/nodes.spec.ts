import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { expect, gateway, inspect, test } from "./harness";

test("a node is paired, shown and revoked", async ({ page }) => {
  const binary = process.env.CONSOLE_BINARY ?? "";
  const config = await gateway.read("config.yaml");
  const home = mkdtempSync(`${tmpdir()}/node-`);
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  probe.close();
  const ending = new AbortController();
  try {
    await page.goto("/#/nodes");
    await expect(page.getByText("No nodes")).toBeVisible();
    await page.getByRole("button", { name: "Pair a node" }).click();
    await page.getByLabel("Name").fill("laptop");
    const submit = page.getByRole("button", { name: "Make the code" });
    await submit.click();
    await expect(page.getByRole("dialog")).toContainText("Nodes are off");
    await gateway.write("config.yaml", `${config}\nnodes: {enabled: true, bind: 127.0.0.1, port: ${port}}\n`);
    await expect(() => gateway.api("POST", "/nodes", { name: "server" })).toPass();
    await submit.click();
    const command = (await page.getByRole("dialog").locator("pre").innerText()).trim().split(" ").slice(1);
    await inspect(page, "node-code");

    writeFileSync(`${home}/node.yaml`, `commands: [{name: disk, run: [df, -h]}]\nfolders: [{name: photos, path: ${home}-photos}]\n`);
    await expect(() => execFileSync(binary, [...command, "--home", home])).toPass();
    const exited = once(spawn(binary, ["node", "--home", home], { stdio: "ignore", signal: ending.signal }), "exit");
    await expect.poll(async () => JSON.stringify(await gateway.api("GET", "/nodes"))).toContain("online");
    await page.reload();
    const row = page.getByRole("row").filter({ hasText: "laptop" });
    await expect(row).toContainText(/online.*Runs df -h.*photos/);
    await inspect(page, "nodes");

    await page.getByRole("button", { name: "Revoke laptop" }).click();
    await page.getByRole("dialog").getByRole("button", { name: "Revoke" }).click();
    await expect(row).toBeHidden();
    expect(await exited).toEqual([1, null]);
  } finally {
    ending.abort();
    await gateway.write("config.yaml", config);
    rmSync(home, { recursive: true });
  }
});
