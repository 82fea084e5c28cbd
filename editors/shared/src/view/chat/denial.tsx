import { ShieldX } from 'lucide-preact';
import { useId } from 'preact/hooks';
import { shortened } from '../../format';
import { badgeText, modes } from '../../modes';
import type { Denial, PromptResult, Session } from '../../protocol';
import { useAction, useChats, useQuery, useStore } from '../hooks';
import { Code, Failure, ModeIcon, SavedRules, Sentence } from '../parts';
import { Steady } from '../steady';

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

/** What a turn was refused. It makes offers only when given the session, whose latest turn it then is. */
export function DenialCard({ result, session }: { result: PromptResult; session: Session | undefined }) {
  const id = useId();
  const denials = result.denials.filter((denial) => !denial.byUser);
  if (denials.length === 0) return null;
  return (
    <div class="ch-card ch-denial" role="group" aria-labelledby={id}>
      <h3 id={id}>
        <ShieldX />
        Blocked
      </h3>
      <Denials denials={denials} />
      {session && <Remedies key={badgeText(session)} sessionId={session.id} denials={denials} />}
    </div>
  );
}

/** What would help now. The server is asked again after each change of mode or rules. */
function Remedies({ sessionId, denials }: { sessionId: string; denials: Denial[] }) {
  const store = useStore();
  const { request } = store.host;
  const chats = useChats();
  const { error, act } = useAction();
  const check = useQuery('rules/check', { vault: chats.vault, sessionId, command: '', denials }, 'settings');
  const remedy = check.data?.remedy;
  if (!remedy) return <Failure text={check.error} />;

  const { retry, endPlan, rules, upgrades } = remedy;
  const retryAfter = (step?: () => Promise<unknown>) => () =>
    act(async () => {
      await step?.();
      chats.show('chat');
      // The turn takes this card's buttons away, so its failure is shown above the chat.
      store.run(request('session/retry', { sessionId }));
    });
  const grant = async () => {
    for (const rule of rules) await request('rules/add', { sessionId, rule, verdict: 'allow', scope: 'session' });
  };
  return (
    <Steady subject={JSON.stringify(remedy)}>
      {retry && (
        <>
          <p class="ch-hint">{remedy.blocked ? 'Some of this' : 'This'} is no longer blocked by the mode or a rule.</p>
          <button class={remedy.blocked ? '' : 'ch-primary'} onClick={retryAfter()}>
            Retry
          </button>
        </>
      )}
      {endPlan && (
        <button onClick={retryAfter(() => request('session/setPlan', { sessionId, plan: false }))}>
          Turn Plan off and retry
        </button>
      )}
      {rules.length > 0 && (
        <>
          <button class="ch-primary" onClick={retryAfter(grant)}>
            Allow for this session and retry
          </button>
          <SavedRules lead="Keeps the mode, and saves" rules={rules} />
        </>
      )}
      {upgrades.map((mode) => (
        <button key={mode} onClick={retryAfter(() => request('session/upgrade', { sessionId, mode }))}>
          <ModeIcon mode={mode} />
          Use {modes[mode].title} for this session and retry
        </button>
      ))}
      <Failure text={error} />
    </Steady>
  );
}
