import { api, must, type Schema } from "../../api/client";
import { Button, Card, Checkbox, Facts, Fold, Form, href, Loaded, Notice, Page, TextField, toast, useData } from "../../ui";
import { listOf, State, useFields } from "../parts";
import { storeSecret } from "../parts/secrets";

type Setup = Schema<"SkillSetup">;

export function SkillSetup({ name }: { name: string }) {
  const params = { path: { name } };
  const setup = useData(() => must(api.GET("/api/v1/skills/{name}/setup", { params })), [name]);
  const trust = (hash: string) => must(api.POST("/api/v1/skills/{name}/trust", { params, body: { hash } })).finally(setup.reload);
  return (
    <Page title={name} back={{ href: href("skills"), title: "Skills" }}>
      <Loaded state={setup}>
        {(skill) => (
          <>
            {skill.needs_review && (
              <Notice tone="warning">
                <div class="row spread">{skill.trust_reason} Read its files before it gets your secrets.<Button onClick={() => trust(skill.hash)}>Trust it as it is now</Button></div>
              </Notice>
            )}
            <Card title="What it declares">
              <Facts facts={{
                Content: <><State of={skill.trust} /> <code class="muted">{skill.hash.slice(0, 19)}</code></>, "Signed by": skill.publisher,
                Hosts: skill.declared_hosts.join(", "), Credentials: skill.credentials.join(", "), Programs: skill.programs.join(", "),
              }} />
            </Card>
            <Card title="What you give it"><Settings key={JSON.stringify(skill)} skill={skill} saved={setup.reload} /></Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Settings({ skill, saved }: { skill: Setup; saved(): void }) {
  const [values, field] = useFields({ enabled: skill.enabled, hosts: skill.hosts.join(", "), tier: skill.tier, image: skill.image });
  const [secrets, secret] = useFields<Record<string, string>>(Object.fromEntries(skill.secrets.map(({ name }) => [name, ""])));
  const [vars, variable] = useFields<Record<string, string>>(skill.vars);
  const hosts = listOf(values.hosts);
  const proposed = skill.proposed_hosts.filter((host) => !hosts.includes(host));

  async function save(): Promise<void> {
    // The vault comes first, so that the config never names a value that was lost on the way.
    const handed = skill.secrets.filter(({ name, stored, given }) => secrets[name] || (stored && !given));
    for (const { name, ref } of handed) {
      if (secrets[name]) await storeSecret(ref, secrets[name]);
    }
    const changed = Object.fromEntries(Object.entries(vars).filter(([name, value]) => value !== skill.vars[name]));
    await must(api.PUT("/api/v1/skills/{name}/setup", { params: { path: { name: skill.name } }, body: { ...values, hosts, vars: changed, secrets: handed.map(({ name }) => name) } }));
    toast("Saved");
    saved();
  }

  return (
    <Form submit="Save" onSubmit={save}>
      <Checkbox label="The agent may use this skill" {...field("enabled")} />
      <TextField label="Hosts that it may reach" mono placeholder="None" {...field("hosts")} />
      {proposed.length > 0 && (
        <div class="row"><small>Its commands name</small>{proposed.map((host) => <Button key={host} icon="plus" label={`Allow ${host}`} onClick={() => field("hosts").onChange([...hosts, host].join(", "))}>{host}</Button>)}</div>
      )}
      {skill.secrets.map(({ name, stored, given }) => (
        <TextField key={name} label={name} type="password" {...secret(name)} value={secrets[name] ?? ""} hint={stored || given ? "It has a value. Type another to replace it." : "No value yet. What you type is kept in the vault."} />
      ))}
      {Object.keys(skill.vars).map((name) => <TextField key={name} label={name} mono {...variable(name)} value={vars[name] ?? ""} />)}
      <Fold summary="Sandbox">
        <TextField label="Tier" mono placeholder="The usual one" suggestions={["auto", "docker", "bubblewrap"]} {...field("tier")} />
        <TextField label="Docker image" mono hint="One that has the programs it needs." {...field("image")} />
      </Fold>
    </Form>
  );
}
