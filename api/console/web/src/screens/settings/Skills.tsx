import { api, must, type Schema } from "../../api/client";
import { Empty, href, Loaded, type ScreenProps, Table, usePaged } from "../../ui";
import { isAdmin, State, Tabbed, Titled, Toolbar } from "../parts";
import { Folders, Hosts } from "./Reach";
import { SkillSetup } from "./SkillSetup";

export default function Skills(props: ScreenProps) {
  const [part, name] = props.path;
  if (part === "list" && name && isAdmin()) return <SkillSetup key={name} name={name} />;
  return (
    <Tabbed {...props} screen="skills" title={isAdmin() ? "Skills and folders" : "Skills"} parts={[
      { path: "list", title: "Skills", view: SkillList },
      { path: "folders", title: "Folders", view: Folders, shown: isAdmin() },
      { path: "hosts", title: "Hosts", view: Hosts, shown: isAdmin() },
    ]} />
  );
}

function stateOf({ loadable, disabled, missing }: Schema<"Skill">): string {
  if (!loadable) return "broken";
  return disabled ? "off" : missing?.length ? "incomplete" : "ready";
}

function SkillList() {
  const skills = usePaged((cursor) => must(api.GET("/api/v1/skills", { params: { query: { cursor, limit: 100 } } })), []);
  const empty = <Empty icon="tool" title="No skills yet">{isAdmin() ? <>Add one with <code>holdfast skills install</code>, or ask the agent to write one.</> : "An admin can grant you some."}</Empty>;
  const about = (skill: Schema<"Skill">) => (skill.loadable ? <><span class="two-lines">{skill.description}</span>{skill.missing && <strong>Lacks {skill.missing.join(", ")}</strong>}</> : skill.problems.join(" "));
  return (
    <>
      <Toolbar lead="Instructions and scripts that the agent can use, each in a sandbox." />
      <Loaded state={skills}>
        {(rows) => (
          <Table label="Skills" rows={rows} rowKey={(skill) => skill.path} empty={empty} columns={[
            { title: "Skill", cell: (skill) => <Titled note={about(skill)}><strong>{skill.name}</strong></Titled> },
            { title: "State", cell: (skill) => <State of={stateOf(skill)} /> },
            ...(isAdmin() ? [{ title: "", cell: ({ name, loadable }: Schema<"Skill">) => loadable && <a class="button" href={href("skills", "list", name)} aria-label={`Set up ${name}`}>Set up</a> }] : []),
          ]} />
        )}
      </Loaded>
    </>
  );
}
