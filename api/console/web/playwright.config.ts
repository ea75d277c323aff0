import { defineConfig } from "@playwright/test";

// TestInABrowser in api/console starts the gateway, then runs this. The specs share both it and one browser.
export default defineConfig({
  testDir: "tests",
  outputDir: "node_modules/.results",
  workers: 1,
  reporter: "list",
  timeout: 180_000,
  expect: { timeout: Number(process.env.CONSOLE_PATIENCE_MS ?? 60_000) },
  use: {
    baseURL: process.env.CONSOLE_URL,
    actionTimeout: Number(process.env.CONSOLE_PATIENCE_MS ?? 60_000),
    viewport: { width: 1280, height: 800 },
    reducedMotion: "reduce",
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.CONSOLE_CHROMIUM, args: ["--disable-gpu"] },
  },
});
