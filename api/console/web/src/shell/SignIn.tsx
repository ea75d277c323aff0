import { useState } from "preact/hooks";
import { api, errorOf, must, session } from "../api/client";
import { consoleHeader, keepKey, keyHeader } from "../api/key";
import { Code, Fold, Form, TextField } from "../ui";

export async function loadSession(): Promise<void> {
  session.set((await must(api.GET("/api/v1/status"))).principal);
}

export async function signOut(): Promise<void> {
  await fetch("/session", { method: "DELETE", headers: consoleHeader() });
  keepKey(null);
  sessionStorage.clear();
  location.reload();
}

async function signIn(secret: string): Promise<void> {
  // A header holds bytes, and the gateway reads them as UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(secret.trim()));
  const response = await fetch("/session", { method: "POST", headers: { ...consoleHeader(), Authorization: `Bearer ${bytes}` } });
  if (!response.ok) throw errorOf(response.status, await response.json());
  keepKey(response.headers.get(keyHeader));
  await loadSession();
}

async function pair(code: string): Promise<void> {
  const digits = code.replace(/\D/g, "");
  if (!digits) throw new Error("A code has 6 or 16 digits.");
  const response = await fetch("/pair", { method: "POST", headers: { "X-Pairing-Code": digits } });
  const { token, error } = (await response.json()) as { token?: string; error?: string };
  if (!token) throw errorOf(response.status, { detail: error });
  await signIn(token);
}

export function SignIn() {
  const [secret, setSecret] = useState("");
  const [code, setCode] = useState("");
  return (
    <main class="gate">
      <div class="card stack">
        <img src="/console/icon.svg" alt="" width="44" height="44" />
        <h1>Sign in to Holdfast</h1>
        <p class="muted">On the machine that runs Holdfast, run this and follow the link that it prints.</p>
        <Code value="holdfast open" />
        <Form submit="Sign in" onSubmit={() => signIn(secret)}>
          <TextField label="Or enter a token or password" type="password" required value={secret} onChange={setSecret} />
        </Form>
        <Fold summary="I have an invitation">
          <Form submit="Join" onSubmit={() => pair(code)}><TextField label="Invitation or pairing code" required mono value={code} onChange={setCode} /></Form>
        </Fold>
      </div>
    </main>
  );
}
