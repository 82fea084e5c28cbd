import { ShieldX } from 'lucide-preact';
import { useId } from 'preact/hooks';
import { shortened } from '../../format';
import { modes } from '../../modes';
import type { Denial, Mode, PromptResult } from '../../protocol';
import type { Chat } from '../../state/chat';
import { useAction, useChats, useStore } from '../hooks';
import { Code, Failure, ModeIcon, SavedRules, Sentence } from '../parts';

/** Lists calls that were not run, each once. */
export function Denials({ denials }: { denials: Denial[] }) {
  const { vault } = useChats();
  const distinct = new Map(denials.map((denial) => [`${denial.tool} ${denial.summary}`, denial]));
  return (
    <ul class="ch-stack">
      {[...distinct].map(([key, { tool, summary, reason }]) => (
        <li key={key}>
          <strong>{tool}</strong> {summary && <Code text={shortened(summary, vault)} />}
          <div class="ch-hint">
            <Sentence text={reason} />
          </div>
        </li>
      ))}
    </ul>
  );
}

/** What a turn was refused. Its offers stand only while that turn is the latest. */
export function DenialCard({ chat, result, latest }: { chat: Chat; result: PromptResult; latest: boolean }) {
  const store = useStore();
  const chats = useChats();
  const id = useId();
  const { error, act } = useAction();
  const denials = result.denials.filter((denial) => !denial.byUser);
  if (denials.length === 0) return null;

  const { request } = store.host;
  const sessionId = chat.id;
  const rules = [...new Set(denials.flatMap((denial) => denial.rules ?? []))];
  const retryAfter = (step: () => Promise<unknown>) =>
    act(async () => {
      await step();
      chats.show('chat');
      await request('session/retry', { sessionId });
    });
  const grant = async () => {
    for (const rule of rules) await request('rules/add', { sessionId, rule, verdict: 'allow', scope: 'session' });
  };
  const upgrade = (mode: Mode) => request('session/upgrade', { sessionId, mode });
  return (
    <div class="ch-card ch-denial" role="group" aria-labelledby={id}>
      <h3 id={id}>
        <ShieldX />
        Blocked
      </h3>
      <Denials denials={denials} />
      {latest && rules.length > 0 && (
        <>
          <button class="ch-primary" onClick={() => retryAfter(grant)}>
            Allow for this session and retry
          </button>
          <SavedRules lead="Keeps the mode, and saves" rules={rules} />
        </>
      )}
      {latest &&
        result.upgrades.map((mode) => (
          <button key={mode} onClick={() => retryAfter(() => upgrade(mode))}>
            <ModeIcon mode={mode} />
            Use {modes[mode].title} for this session and retry
          </button>
        ))}
      <Failure text={error} />
    </div>
  );
}
