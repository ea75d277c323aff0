import { nameShown } from "../../api/conversations";
import { cancelSleep, useSleeps } from "../../api/sleeps";
import { Button, Empty, href, Loaded, Table, Time } from "../../ui";
import { Titled, Toolbar } from "../parts";

export function Sleeps() {
  const sleeps = useSleeps();
  return (
    <>
      <Toolbar lead="Work that the agent has put off, and will take up again by itself." />
      <Loaded state={sleeps}>
        {(rows) => (
          <Table label="Sleeps" rows={rows} rowKey={(sleep) => sleep.id} empty={<Empty icon="clock" title="Nothing is put off">Try “check on this again in two hours” in a chat.</Empty>} columns={[
            { title: "Conversation", cell: (sleep) => <Titled><a href={href("chat", sleep.conversation)}>{nameShown(sleep.conversation, "A chat in the console")}</a></Titled> },
            { title: "Carries on", cell: (sleep) => <Titled note={new Date(sleep.wake_at).toLocaleString()}><Time at={sleep.wake_at} /></Titled> },
            { title: "", cell: (sleep) => <Button onClick={() => cancelSleep(sleep).then(sleeps.reload)}>Call it off</Button> },
          ]} />
        )}
      </Loaded>
    </>
  );
}
