import { useState } from "preact/hooks";
import { useApprovals } from "../../api/approvals";
import { openQuestions } from "../../api/questions";
import { Button, Card, Empty, href, Loaded, Page, type ScreenProps, Tabs, toast, useStore } from "../../ui";
import { ApprovalCard } from "./ApprovalCard";
import { QuestionCard } from "./QuestionCard";

const tabs = [{ href: href("approvals"), title: "Waiting" }, { href: href("approvals", "history"), title: "History" }];

export default function Approvals({ path }: ScreenProps) {
  const history = path[0] === "history";
  const list = useApprovals({ state: history ? undefined : "pending" });
  const asked = useStore(openQuestions) ?? [];
  const questions = history ? [] : asked.map((question) => <QuestionCard key={question.id} question={question} />);
  return (
    <Page title="Approvals" actions={<AskToNotify />}>
      <Tabs label="Approvals" tabs={tabs} current={href("approvals", ...path)} />
      <Loaded state={list}>
        {(all) => {
          const cards = all.filter(({ state }) => (state !== "pending") === history).map((approval) => <ApprovalCard key={approval.id} approval={approval} inInbox />);
          if (cards.length + questions.length === 0) {
            return <Empty icon="shield" title={history ? "Nothing has been decided yet" : "Nothing is waiting for you"}>When a chat, job or webhook needs your leave or an answer, it waits here, even through a restart.</Empty>;
          }
          // With the oldest first, a new question never pushes another under the pointer.
          return history ? <Card>{cards}</Card> : [...cards.reverse(), ...questions];
        }}
      </Loaded>
    </Page>
  );
}

function AskToNotify() {
  const [permission, setPermission] = useState("Notification" in window ? Notification.permission : "denied");
  async function ask(): Promise<void> {
    const answer = await Notification.requestPermission();
    setPermission(answer);
    if (answer === "granted") toast("You will be told while a console tab is open.");
  }
  return permission === "default" ? <Button icon="bell" onClick={ask}>Notify me</Button> : null;
}
