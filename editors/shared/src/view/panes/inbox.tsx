import { count, dollars, when } from '../../format';
import type { Run } from '../../protocol';
import { ApprovalCard } from '../chat/approval';
import { Denials } from '../chat/denial';
import { Fold } from '../fold';
import { useAction, useChats, useFocus, useQuery, useStore } from '../hooks';
import { Markdown } from '../markdown';
import { Code, Failure, FileLink, Link, Sentence, Tag, type Tone } from '../parts';

/** What waits for the user, and what ran while they were away. */
export function Inbox() {
  const chats = useChats();
  const pane = useFocus<HTMLDivElement>(chats.focusRequests);
  const { data, error } = useQuery('inbox', { vault: chats.vault }, 'inbox');
  return (
    <div ref={pane} class="ch-pane" tabIndex={-1}>
      <Failure text={error} />
      {data && (
        <>
          <h3>Waiting for you</h3>
          {data.approvals.length === 0 && <p class="ch-hint">Nothing waits for an answer.</p>}
          {data.approvals.map((approval) => (
            <div key={approval.id} class="ch-stack">
              <p class="ch-hint">
                {when(approval.created)} · <ChatLink sessionId={approval.sessionId} />
              </p>
              <ApprovalCard approval={approval} />
            </div>
          ))}
          <h3>Unattended runs</h3>
          {data.runs.length === 0 && (
            <p class="ch-hint">
              None yet. Start one with <code>chaperone run</code>.
            </p>
          )}
          {data.runs.map((run) => (
            <RunCard key={`${run.sessionId} ${run.started}`} run={run} />
          ))}
          {data.uses.length > 0 && <h3>Standing approvals used</h3>}
          <ul class="ch-stack">
            {data.uses.map(({ name, time, tool, summary, target, sessionId }, index) => (
              <li key={index}>
                <strong>{name}</strong> let through {tool} <Code text={summary} />
                <div class="ch-hint">
                  {when(time)} · {target && `${target} · `}
                  <ChatLink sessionId={sessionId} />
                </div>
              </li>
            ))}
          </ul>
        </>
      )}
    </div>
  );
}

export function ChatLink({ sessionId }: { sessionId: string }) {
  const store = useStore();
  const chats = useChats();
  return <Link onOpen={() => store.run(chats.open(sessionId))}>Open chat</Link>;
}

const outcomes: Record<Run['outcome'], [string, Tone]> = {
  running: ['running', 'plain'],
  done: ['done', 'good'],
  error: ['failed', 'bad'],
  denied: ['blocked', 'caution'],
  escalated: ['needs you', 'caution'],
  limit: ['hit a limit', 'caution'],
};

function RunCard({ run }: { run: Run }) {
  const store = useStore();
  const { busy, error, act } = useAction();
  const { sessionId, changes, denials, uncovered, proposals } = run;
  const [words, tone] = outcomes[run.outcome];
  const facts = [when(run.started), count(run.toolCalls, 'call'), run.costUsd > 0 && dollars(run.costUsd)];
  const resume = async () => {
    await store.host.request('run/resume', { sessionId });
    store.invalidate('inbox');
  };
  return (
    <div class="ch-card ch-run">
      <div class="ch-row">
        <strong class="ch-clip" title={run.prompt}>
          {run.prompt}
        </strong>
        <Tag tone={tone}>{words}</Tag>
      </div>
      <p class="ch-hint">
        {facts.filter(Boolean).join(' · ')}
        {sessionId && <> · {<ChatLink sessionId={sessionId} />}</>}
      </p>
      {run.detail && (
        <p>
          <Sentence text={run.detail} />
        </p>
      )}
      {run.text && <Markdown text={run.text} />}
      {changes.length + uncovered.length > 0 && (
        <Fold summary={<span>Changed {count(changes.length, 'file')}</span>}>
          <ul>
            {changes.map(({ uri, path, kind }) => (
              <li key={uri}>
                <FileLink uri={uri}>{path}</FileLink> {kind}
              </li>
            ))}
            {uncovered.map((command, index) => (
              <li key={index}>
                Whatever <Code text={command} /> changed
              </li>
            ))}
          </ul>
        </Fold>
      )}
      {denials.length > 0 && (
        <Fold summary={<span>{count(denials.length, 'call')} blocked</span>}>
          <Denials denials={denials} />
        </Fold>
      )}
      {run.resumable && (
        <>
          {proposals.length > 0 && <p class="ch-hint">It goes on with the proposals that you allow above.</p>}
          <button class={proposals.length ? '' : 'ch-primary'} onClick={() => act(resume)}>
            {busy ? 'Running…' : 'Resume run'}
          </button>
        </>
      )}
      <Failure text={error} />
    </div>
  );
}
