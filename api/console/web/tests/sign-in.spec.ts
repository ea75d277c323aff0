import { expect, gateway, inspect, test } from "./harness";
import { button, closeDialog, fill } from "./steps";

test("a browser signs out, signs in with a token, and is out again when that is revoked", async ({ page }) => {
  await page.goto("/");
  const other = await page.context().newPage();
  await other.goto("/");
  await Promise.all([page.waitForEvent("load"), button(other, "Sign out").click()]);
  await other.close();
  const secret = page.getByLabel("Or enter a token or password");
  await secret.fill("wrong");
  await secret.press("Enter");
  await expect(page.getByRole("alert")).toContainText("not valid");
  await inspect(page, "sign-in");

  const issued = await gateway.api<{ id: string; token: string }>("POST", "/tokens", { name: "browser" });
  await secret.fill(issued.token);
  await secret.press("Enter");
  await expect(page.getByRole("navigation", { name: "Screens" })).toBeVisible();
  expect(await page.evaluate(() => document.cookie)).toBe("");

  await gateway.api("DELETE", `/tokens/${issued.id}`);
  await expect(secret).toBeVisible();
});

test("the cookie alone opens the Temporal UI but not the API, and no link replaces its key", async ({ page }) => {
  expect((await page.request.get("/api/v1/status", { headers: { "X-Holdfast-Console": "1" } })).status()).toBe(401);
  expect((await page.request.get("/temporal/")).status()).toBe(200);
  await page.goto("/#key=junk&next=/health");
  await expect(page.getByRole("navigation", { name: "Screens" })).toBeVisible();
  await expect(page).toHaveURL("/");
});

test("an invited user joins with their code, and edits their profile", async ({ page }) => {
  await gateway.api("POST", "/users", { id: "kim" });
  await page.goto("/#/people/users/kim");
  await button(page, "Invite").click();
  const code = await page.getByRole("dialog").locator("pre").innerText();
  await closeDialog(page);
  await button(page, "Sign out").click();
  await page.getByText("I have an invitation").click();
  await fill(page, { "Invitation or pairing code": ` ${code} ` }, "Join");
  await fill(page, { Name: "Kim" }, "Save");
  await expect.poll(async () => (await gateway.api<{ name: string }>("GET", "/users/kim")).name).toBe("Kim");
  await inspect(page, "you");
  await gateway.api("DELETE", "/users/kim");
});
