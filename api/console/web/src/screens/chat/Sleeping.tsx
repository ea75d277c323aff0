import { cancelSleep, useSleeps } from "../../api/sleeps";
import { Button, Icon, Time } from "../../ui";

/** Says when the agent will come back to this conversation by itself. */
export function Sleeping({ conversation }: { conversation: string }) {
  const sleeps = useSleeps(conversation);
  return (
    <>
      {sleeps.data?.filter((sleep) => sleep.conversation === conversation).map((sleep) => (
        <div key={sleep.id} class="row spread muted">
          <span><Icon name="clock" /> The agent carries on <Time at={sleep.wake_at} />.</span>
          <Button kind="quiet" onClick={() => cancelSleep(sleep).then(sleeps.reload)}>Call it off</Button>
        </div>
      ))}
    </>
  );
}
