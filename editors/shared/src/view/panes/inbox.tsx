import { when } from '../../format';
import { ApprovalCard } from '../chat/approval';
import { ApprovedCard } from '../chat/approved';
import { useChats, useFocus, useQuery } from '../hooks';
import { Code, Failure } from '../parts';
import { ChatLink } from './chat-link';
import { RunCard } from './runs';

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
          {data.approved?.map((proposal) => (
            <ApprovedCard key={proposal.approval.id} {...proposal} />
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
