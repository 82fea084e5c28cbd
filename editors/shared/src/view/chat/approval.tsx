import { ListChecks, MessageCircleQuestionMark, ShieldQuestionMark } from 'lucide-preact';
import type { ComponentChild } from 'preact';
import { useId, useState } from 'preact/hooks';
import { pathWithin, revealed } from '../../format';
import type { AnswerParams, Approval, Choice, FileEdit } from '../../protocol';
import { Fold } from '../fold';
import { useAction, useChats, useStore } from '../hooks';
import { Markdown } from '../markdown';
import { Block, Failure, FileLink, Form, SavedRules, Sentence, Tag, type Tone } from '../parts';
import { Steady } from '../steady';
import { Questions } from './questions';

export type Answer = (params: Omit<AnswerParams, 'approvalId'>) => void;

function heading({ kind, tool, number }: Approval): string {
  if (kind === 'question') return 'The agent asks';
  if (kind === 'plan') return 'Approve this plan?';
  return kind === 'proposal' ? `Proposal ${number ?? ''}: ${tool}` : `Allow ${tool}?`;
}

const icons = {
  call: ShieldQuestionMark,
  proposal: ShieldQuestionMark,
  question: MessageCircleQuestionMark,
  plan: ListChecks,
};

/** Something that waits for an answer. It never takes the keyboard, so that typing cannot answer it by accident. */
export function ApprovalCard({ approval }: { approval: Approval }) {
  const store = useStore();
  const chats = useChats();
  const id = useId();
  const { busy, error, act } = useAction();
  const answer: Answer = (params) =>
    act(async () => {
      await store.host.request('approval/answer', { approvalId: approval.id, ...params });
      store.invalidate('inbox');
      chats.show(chats.screen);
    });
  const Icon = icons[approval.kind];
  return (
    <div class="ch-card ch-approval" role="group" aria-labelledby={id} aria-busy={busy}>
      <h3 id={id}>
        <Icon />
        {heading(approval)}
      </h3>
      {approval.kind === 'question' ? (
        <Steady>
          <Questions questions={approval.questions ?? []} answer={answer} />
        </Steady>
      ) : (
        <>
          <Subject approval={approval} />
          <Steady>
            <Choices approval={approval} answer={answer} />
          </Steady>
        </>
      )}
      <Failure text={error} />
    </div>
  );
}

const outcomes: Record<string, [string, Tone]> = {
  once: ['allowed once', 'good'],
  session: ['allowed for this session', 'good'],
  always: ['always allowed', 'good'],
  deny: ['denied', 'bad'],
  void: ['not run: the file changed', 'caution'],
  'plan once': ['approved', 'good'],
  'plan deny': ['sent back to revise', 'plain'],
  'question once': ['answered', 'good'],
  'question deny': ['skipped', 'plain'],
};

/** What is left of a card once it has closed. */
export function ClosedApproval({ approval, outcome }: { approval: Approval; outcome: string }) {
  const [words, tone] = outcomes[`${approval.kind} ${outcome}`] ?? outcomes[outcome] ?? ['withdrawn, not run', 'plain'];
  const summary = (
    <>
      <span class="ch-clip">{heading(approval)}</span>
      <Tag tone={tone}>{words}</Tag>
    </>
  );
  return (
    <Fold class="ch-closed" summary={summary}>
      {approval.questions?.map(({ question }) => <p key={question}>{question}</p>) ?? <Subject approval={approval} />}
    </Fold>
  );
}

function Subject({ approval }: { approval: Approval }) {
  const { kind, plan, edits = [], input, summary, reason } = approval;
  if (kind === 'plan') return <Markdown text={plan ?? ''} />;
  // Arguments that the summary does not show, such as an MCP tool's, are part of what is being approved.
  const summarised = edits.length > 0 || (typeof input === 'object' && input !== null && 'command' in input);
  return (
    <>
      {summary && <Block>{marked(approval)}</Block>}
      {!summarised && <Block>{revealed(JSON.stringify(input ?? {}, null, 2))}</Block>}
      {edits.map((edit) => (
        <Diff key={edit.uri} edit={edit} />
      ))}
      <p>
        <Sentence text={reason} />
      </p>
    </>
  );
}

function marked({ summary, marks = [] }: Approval): ComponentChild[] {
  const pieces: ComponentChild[] = [];
  let place = 0;
  for (const { start, end } of marks.toSorted((a, b) => a.start - b.start)) {
    if (end <= place) continue;
    pieces.push(
      revealed(summary.slice(place, start)),
      <mark>{revealed(summary.slice(Math.max(start, place), end))}</mark>,
    );
    place = end;
  }
  return [...pieces, revealed(summary.slice(place))];
}

const lineClasses: Record<string, string> = { '+': 'ch-added', '-': 'ch-removed', '@': 'ch-hunk' };

function Diff({ edit }: { edit: FileEdit }) {
  const store = useStore();
  const { vault } = useChats();
  const lines = edit.diff
    .replace(/^--- .*\n\+\+\+ .*\n/, '')
    .replace(/\n$/, '')
    .split(/\r?\n/);
  return (
    <div class="ch-diff">
      <div class="ch-row ch-spread">
        <FileLink uri={edit.uri}>{revealed((vault && pathWithin(vault, edit.uri)) ?? edit.path)}</FileLink>
        {store.surroundings?.hasDiffEditor && edit.after !== undefined && (
          <button class="ch-quiet" onClick={() => store.run(store.host.openDiff(edit))}>
            Open diff
          </button>
        )}
      </div>
      <Block>
        {lines.map((line, index) => (
          <div key={index} class={lineClasses[line.charAt(0)]}>
            {revealed(line)}
          </div>
        ))}
      </Block>
    </div>
  );
}

const choiceTitles: Record<Choice, string> = {
  once: 'Allow once',
  session: 'Allow for this session',
  always: 'Always allow',
  deny: 'Deny',
};

function Choices({ approval, answer }: { approval: Approval; answer: Answer }) {
  const [message, setMessage] = useState('');
  const { choices, rules } = approval;
  const plan = approval.kind === 'plan';
  const titles = plan ? { ...choiceTitles, once: 'Approve plan', deny: 'Keep planning' } : choiceTitles;
  const deny = () => answer({ choice: 'deny', message: message.trim() || undefined });
  const hint = plan ? 'What to change' : 'Say why (optional)';
  return (
    <>
      <div class="ch-row ch-wrap ch-choices">
        {choices
          .filter((choice) => choice !== 'deny')
          .map((choice) => (
            <button key={choice} class={choice === 'once' ? 'ch-primary' : ''} onClick={() => answer({ choice })}>
              {titles[choice]}
            </button>
          ))}
      </div>
      {rules.length > 0 && (choices.includes('session') || choices.includes('always')) && (
        <SavedRules lead="“Session” and “always” save" rules={rules} />
      )}
      <Form onSubmit={deny}>
        <button type="submit">{titles.deny}</button>
        <input
          type="text"
          aria-label={hint}
          placeholder={hint}
          value={message}
          onInput={(event) => setMessage(event.currentTarget.value)}
        />
      </Form>
    </>
  );
}
