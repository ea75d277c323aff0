import { expect, gateway, inspect, test } from "./harness";

test("a browser signs out, signs in with a token, and is out again when that is revoked", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("button", { name: "Sign out" }).click();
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
