import { useState } from "preact/hooks";
import { api, must, type Schema } from "../../api/client";
import { Card, Fold, Form, Loaded, Page, Select, TextField, toast, useData } from "../../ui";

const titles: Record<string, string> = {
  anthropic: "Anthropic", openai: "OpenAI", openrouter: "OpenRouter", gemini: "Google Gemini",
  ollama: "Ollama", lmstudio: "LM Studio", llamacpp: "llama.cpp", vllm: "vLLM", custom: "Another OpenAI-compatible server",
};
const keyless = ["ollama", "lmstudio", "llamacpp", "vllm", "custom"];
const addressed = ["azure", "bedrock", "cloudflare", "custom"];

/** The first run: choose a provider, and prove that it answers. */
export function Setup({ onDone }: { onDone(): void }) {
  const models = useData(() => must(api.GET("/api/v1/models")), []);
  return (
    <Page title="Welcome">
      <div class="setup stack">
        <h2>Connect a model</h2>
        <p class="muted">Holdfast needs a language model to think with. Choose a hosted service, or a server of your own.</p>
        <Card><Loaded state={models}>{({ providers }) => <ProviderForm providers={providers ?? []} onDone={onDone} />}</Loaded></Card>
      </div>
    </Page>
  );
}

function ProviderForm({ providers, onDone }: { providers: Schema<"ModelProvider">[]; onDone(): void }) {
  const blank = (provider: string) => ({ provider, api_key: "", base_url: "", model: providers.find(({ name }) => name === provider)?.default_model ?? "" });
  const [given, setGiven] = useState(blank(providers[0]?.name ?? ""));
  const field = (name: keyof typeof given) => ({ value: given[name], onChange: (value: string) => setGiven((now) => ({ ...now, [name]: value })) });
  const needsKey = !keyless.includes(given.provider) && !providers.find(({ name }) => name === given.provider)?.set_up;
  const needsAddress = addressed.includes(given.provider);
  const address = <TextField label="Address" type="url" placeholder="http://127.0.0.1:8080/v1" required={needsAddress} {...field("base_url")} />;
  async function connect(): Promise<void> {
    const verdict = await must(api.POST("/api/v1/models/setup", { body: given }));
    // Nothing is saved yet, so the remedy is in this form and not in the config.
    if (verdict.error) throw new Error(verdict.error.replace(/Fix providers\.\S+/, "Check it and try again."));
    toast(`Connected to ${verdict.model}`);
    onDone();
  }
  return (
    <Form submit="Test and start chatting" onSubmit={connect}>
      <Select label="Provider" value={given.provider} onChange={(name) => setGiven(blank(name))} options={providers.map(({ name }) => ({ value: name, label: titles[name] ?? name }))} />
      {needsAddress && address}
      <TextField label={needsKey ? "API key" : "API key (optional)"} type="password" hint="It is kept in the encrypted vault, and never shown again." required={needsKey} {...field("api_key")} />
      <TextField label="Model" mono required {...field("model")} />
      {!needsAddress && <Fold key={given.provider} summary={<small>Use another address</small>}>{address}</Fold>}
    </Form>
  );
}
