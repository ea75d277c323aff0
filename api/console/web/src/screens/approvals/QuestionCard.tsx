import { useState } from "preact/hooks";
import { answerQuestion, type Question } from "../../api/questions";
import { Badge, Form, href, Icon, Markdown, TextField, Time } from "../../ui";
import "./approvals.css";

export function QuestionCard({ question }: { question: Question }) {
  const [answer, setAnswer] = useState("");
  return (
    <section class="card stack approval" aria-label="Question">
      <div class="row spread">
        <Badge tone="warning"><Icon name="chat" /> Needs your answer</Badge>
        <small>Asked <Time at={question.created_at} /> by <a href={href("runs", question.run_id)}>this run</a></small>
      </div>
      <Markdown text={question.question} />
      <Form submit="Answer" disabled={!answer.trim()} onSubmit={() => answerQuestion(question.id, answer)} actions={<small>It stops waiting <Time at={question.expires_at} />.</small>}>
        <TextField label="Your answer" value={answer} onChange={setAnswer} />
      </Form>
    </section>
  );
}
