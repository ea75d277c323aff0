import { useState } from "preact/hooks";
import { api, consoleHeader, errorOf, must, session } from "../api/client";
import { Code, Form, TextField } from "../ui";

export async function loadSession(): Promise<void> {
  session.set((await must(api.GET("/api/v1/status"))).principal);
}

export async function signOut(): Promise<void> {
  await fetch("/session", { method: "DELETE", headers: consoleHeader });
  sessionStorage.clear();
  location.reload();
}

export function SignIn() {
  const [secret, setSecret] = useState("");
  async function signIn(): Promise<void> {
    // A header holds bytes, and the gateway reads them as UTF-8.
    const bytes = String.fromCharCode(...new TextEncoder().encode(secret.trim()));
    const response = await fetch("/session", { method: "POST", headers: { ...consoleHeader, Authorization: `Bearer ${bytes}` } });
    if (!response.ok) throw errorOf(response.status, await response.json());
    await loadSession();
  }
  return (
    <main class="gate">
      <div class="card stack">
        <img src="/console/icon.svg" alt="" width="44" height="44" />
        <h1>Sign in to Holdfast</h1>
        <p class="muted">On the machine that runs Holdfast, run this and follow the link that it prints.</p>
        <Code value="holdfast open" />
        <Form submit="Sign in" onSubmit={signIn}>
          <TextField label="Or enter a token or password" type="password" required value={secret} onChange={setSecret} />
        </Form>
      </div>
    </main>
  );
}
