import type { Page } from "@playwright/test";
import { expect, gateway } from "./harness";

export interface Run {
  id: string;
  state: string;
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const link = (page: Page, name: string) => page.getByRole("main").getByRole("link", { name, exact: true });
export const row = (page: Page, hasText: string) => page.getByRole("row").filter({ hasText });
export const closeDialog = (page: Page) => page.keyboard.press("Escape");

export async function send(conversation: string, message: string, until: string): Promise<Run> {
  const run = await gateway.api<Run>("POST", "/runs", { conversation, message });
  await expect.poll(async () => (await gateway.api<Run>("GET", `/runs/${run.id}`)).state, { intervals: [50] }).toBe(until);
  return run;
}

export async function fill(page: Page, values: Record<string, string>, submit: string): Promise<void> {
  for (const [label, value] of Object.entries(values)) await page.getByLabel(label, { exact: true }).fill(value);
  await button(page, submit).click();
}
