import { useState } from 'preact/hooks';
import { revealed, shortened, when } from '../../format';
import { modes } from '../../modes';
import type { LogEntry } from '../../protocol';
import { Fold } from '../fold';
import { useChats, useFocus, useQuery } from '../hooks';
import { Block, Checkbox, Code, Empty, Failure, Select, Sentence, Tag, Verdict } from '../parts';
import { ChatLink } from './chat-link';

const page = 200;

const verdicts = [
  ['', 'Any verdict'],
  ['allow', 'Allowed'],
  ['ask', 'Asked'],
  ['deny', 'Denied'],
] as const;

const spans = [
  ['', 'Any time'],
  ['1', 'Last hour'],
  ['24', 'Last day'],
  ['168', 'Last week'],
] as const;

/** Every decision in a vault, latest first. */
export function Log() {
  const chats = useChats();
  const search = useFocus<HTMLInputElement>(chats.focusRequests);
  const [query, setQuery] = useState('');
  const [tool, setTool] = useState('');
  const [verdict, setVerdict] = useState<LogEntry['verdict'] | ''>('');
  const [span, setSpan] = useState<{ hours: string; since?: string }>({ hours: '' });
  const [thisChat, setThisChat] = useState(false);
  const [limit, setLimit] = useState(page);
  const sessionId = thisChat ? chats.active?.id : undefined;
  const params = {
    vault: chats.vault,
    query,
    tool,
    verdict: verdict || undefined,
    since: span.since,
    sessionId,
    limit,
  };
  const { data, error } = useQuery('log', params, 'inbox');
  const tools = [...new Set([tool, ...(data?.entries.map((entry) => entry.tool) ?? [])])].filter(Boolean).sort();
  const chooseSpan = (hours: string) =>
    setSpan({ hours, since: hours ? new Date(Date.now() - Number(hours) * 3_600_000).toISOString() : undefined });
  return (
    <div class="ch-pane">
      <input
        ref={search}
        type="search"
        aria-label="Search the log"
        placeholder="Search commands and paths"
        value={query}
        onInput={(event) => setQuery(event.currentTarget.value)}
      />
      <div class="ch-row ch-wrap">
        <Select label="Verdict" value={verdict} options={verdicts} onChange={setVerdict} />
        <Select
          label="Tool"
          value={tool}
          options={[['', 'Any tool'], ...tools.map((name) => [name, name] as const)]}
          onChange={setTool}
        />
        <Select label="Time" value={span.hours} options={spans} onChange={chooseSpan} />
        <Checkbox checked={thisChat} onChange={setThisChat}>
          This chat
        </Checkbox>
      </div>
      <Failure text={error} />
      {data?.entries.length === 0 && <Empty>No decisions to show.</Empty>}
      <div>
        {data?.entries.map((entry) => (
          <Entry key={entry.id} entry={entry} />
        ))}
      </div>
      {data?.entries.length === limit && <button onClick={() => setLimit(limit + page)}>Show more</button>}
    </div>
  );
}

function Entry({ entry }: { entry: LogEntry }) {
  const { vault } = useChats();
  const summary = (
    <>
      <strong class="ch-tool-name">{entry.tool}</strong>
      <code class="ch-clip">{revealed(shortened(entry.summary, vault))}</code>
      {entry.verdict !== 'deny' && entry.outcome === 'not-run' && <Tag tone="bad">not run</Tag>}
      <Verdict verdict={entry.verdict} />
    </>
  );
  return (
    <Fold class="ch-tool" summary={summary}>
      <p>
        <Sentence text={entry.reason} />
      </p>
      <dl class="ch-facts">
        <dt>When</dt>
        <dd>
          {when(entry.time)} · <ChatLink sessionId={entry.sessionId} />
        </dd>
        <dt>Mode</dt>
        <dd>{modes[entry.mode].title}</dd>
        <dt>Rule</dt>
        <dd>{entry.rule ? <Code text={entry.rule} /> : 'none'}</dd>
        <dt>Answered by</dt>
        <dd>{[entry.answeredBy, entry.choice].filter(Boolean).join(': ')}</dd>
        <dt>Outcome</dt>
        <dd>{entry.outcome.replace('-', ' ')}</dd>
      </dl>
      <Block>{revealed(JSON.stringify(entry.input ?? {}, null, 2))}</Block>
    </Fold>
  );
}
