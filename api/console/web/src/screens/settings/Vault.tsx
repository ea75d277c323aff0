import { api, must, session } from "../../api/client";
import { CopyButton, Empty, Form, Loaded, Page, Select, Table, TextField, Time, toast, usePaged } from "../../ui";
import { isAdmin, Opener, Remove, Toolbar, useFields } from "../parts";
import { secretParams, storeSecret } from "../parts/secrets";

export default function Vault() {
  const secrets = usePaged((cursor) => must(api.GET("/api/v1/vault", { params: { query: { cursor } } })), []);
  const remove = (ref: string) => must(api.DELETE("/api/v1/vault/{scope}/{key}", { params: secretParams(ref) })).then(secrets.reload);
  const form = (held?: string) => (close: () => void) => <SecretForm held={held} done={() => { close(); secrets.reload(); }} />;
  return (
    <Page title="Vault">
      <Toolbar lead="Secrets are stored encrypted. They are never shown again, here or to the model.">
        {isAdmin() && <Opener text="Unlock a password manager">{(close) => <Unlock done={close} />}</Opener>}
        <Opener text="New secret" icon="plus" kind="primary">{form()}</Opener>
      </Toolbar>
      <Loaded state={secrets}>
        {(rows) => (
          <Table label="Secrets" rows={rows} rowKey={(row) => row.ref} empty={<Empty icon="key" title="No secrets yet">Keep a key here, and a skill or the config can name it as <code>vault:SCOPE/KEY</code>.</Empty>} columns={[
            { title: "Secret", cell: (row) => <code>{row.ref}</code> },
            { title: "Changed", cell: (row) => <Time at={row.updated_at} /> },
            {
              title: "",
              cell: ({ ref }) => (
                <div class="row">
                  <Opener text="Replace" title={`Replace ${ref}`}>{form(ref)}</Opener>
                  <CopyButton label={`Copy the reference to ${ref}`} text={`vault:${ref}`} />
                  <Remove name={ref} result="Whatever uses it stops working, and the value cannot be recovered." onConfirm={() => remove(ref)} />
                </div>
              ),
            },
          ]} />
        )}
      </Loaded>
    </Page>
  );
}

function SecretForm({ held, done }: { held?: string; done(): void }) {
  const own = `principal:${session.value?.id}`;
  const [{ scope, key, value }, field] = useFields({ scope: own, key: "", value: "" });
  return (
    <Form submit="Store it" onSubmit={() => storeSecret(held ?? `${scope.trim()}/${key.trim()}`, value).then(done)}>
      {!held && <TextField label="Name" required mono placeholder="api-key" {...field("key")} />}
      <TextField label="Value" type="password" required {...field("value")} />
      {!held && isAdmin() && (
        <TextField label="Scope" required mono suggestions={[own, "global"]} {...field("scope")}
          hint="principal:ID is for one user's runs, skill:NAME for one skill, global for any skill, and channel:NAME:ACCOUNT for the config alone." />
      )}
    </Form>
  );
}

function Unlock({ done }: { done(): void }) {
  const [values, field] = useFields({ backend: "bitwarden", password: "" });
  async function unlock(): Promise<void> {
    await must(api.POST("/api/v1/vault/unlock", { body: values as never }));
    toast("Unlocked");
    done();
  }
  return (
    <Form submit="Unlock" onSubmit={unlock}>
      <Select label="Password manager" options={[{ value: "bitwarden", label: "Bitwarden or Vaultwarden" }, { value: "1password", label: "1Password" }]} {...field("backend")} />
      <TextField label="Master password" type="password" required {...field("password")} />
    </Form>
  );
}
