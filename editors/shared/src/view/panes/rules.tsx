import { useState } from 'preact/hooks';
import { modeIds, modes } from '../../modes';
import type { CheckParams, Mode, Rule, RuleParams } from '../../protocol';
import { useAction, useQuery, useStore } from '../hooks';
import { Code, Failure, Form, Select, Sentence, Verdict } from '../parts';
import { Steady } from '../steady';

interface Props {
  vault: string | undefined;
  sessionId: string | undefined;
}

const verdicts = [
  ['allow', 'Allow'],
  ['ask', 'Ask'],
  ['deny', 'Deny'],
] as const;

const scopes = { vault: 'This vault', global: 'Every vault', session: 'This session' };

export const modeOptions = modeIds.map((id) => [id, modes[id].title] as const);

/** The rules and grants in force, with add and revoke. */
export function Rules({ vault, sessionId }: Props) {
  const store = useStore();
  const { data, error } = useQuery('rules/list', { vault, sessionId }, 'settings');
  const action = useAction();
  const [draft, setDraft] = useState<RuleParams>({ rule: '', verdict: 'allow', scope: 'vault' });
  const change = async (method: 'rules/add' | 'rules/revoke', { rule, verdict, scope }: RuleParams) => {
    await store.host.request(method, { vault, sessionId, rule, verdict, scope });
    store.invalidate('settings');
  };
  const add = async () => {
    await change('rules/add', { ...draft, rule: draft.rule.trim() });
    setDraft({ ...draft, rule: '' });
  };
  const source = ({ scope, file, line }: Rule) =>
    scope === 'file' ? [file, line].filter(Boolean).join(':') : scopes[scope];
  const offered = (Object.entries(scopes) as [RuleParams['scope'], string][]).filter(
    ([scope]) => sessionId ?? scope !== 'session',
  );
  return (
    <>
      {data?.rules.length === 0 && <p class="ch-hint">No rules yet. What you allow from a card is listed here.</p>}
      <Steady subject={JSON.stringify(data)}>
        <ul class="ch-stack" aria-label="Rules in force">
          {data?.rules.map((rule, index) => {
            const { scope } = rule;
            return (
              <li key={`${index} ${rule.rule}`} class="ch-row ch-rule">
                <Verdict verdict={rule.verdict} />
                <div>
                  <Code text={rule.rule} />
                  <div class="ch-hint">{source(rule)}</div>
                </div>
                {scope !== 'file' && (
                  <button
                    aria-label={`Revoke ${rule.rule}`}
                    onClick={() => action.act(() => change('rules/revoke', { ...rule, scope }))}
                  >
                    Revoke
                  </button>
                )}
              </li>
            );
          })}
        </ul>
      </Steady>
      <Form class="ch-stack" onSubmit={() => action.act(add)}>
        <input
          type="text"
          aria-label="New rule"
          placeholder="New rule, such as Bash(npm test *)"
          spellcheck={false}
          value={draft.rule}
          onInput={(event) => setDraft({ ...draft, rule: event.currentTarget.value })}
        />
        <div class="ch-row ch-wrap">
          <Select
            label="Verdict"
            value={draft.verdict}
            options={verdicts}
            onChange={(verdict) => setDraft({ ...draft, verdict })}
          />
          <Select
            label="Where it holds"
            value={draft.scope}
            options={offered}
            onChange={(scope) => setDraft({ ...draft, scope })}
          />
          <button type="submit" disabled={!draft.rule.trim()}>
            Add rule
          </button>
        </div>
      </Form>
      <Failure text={action.error ?? error} />
    </>
  );
}

/** Explains the verdict on a command as it is typed. Nothing is run. */
export function TryCommand({ vault, sessionId }: Props) {
  const [command, setCommand] = useState('');
  const [mode, setMode] = useState<Mode | ''>('');
  const params: CheckParams | undefined = command.trim()
    ? { vault, sessionId, command, mode: mode || undefined }
    : undefined;
  const { data, error } = useQuery('rules/check', params, 'settings');
  return (
    <>
      <div class="ch-row ch-wrap">
        <input
          type="text"
          aria-label="Command to try"
          placeholder="git push origin main"
          spellcheck={false}
          value={command}
          onInput={(event) => setCommand(event.currentTarget.value)}
        />
        <Select
          label="Mode to try it in"
          value={mode}
          options={[['', 'Default mode'], ...modeOptions]}
          onChange={setMode}
        />
      </div>
      <div class="ch-stack" role="status" aria-label="Verdict on the command">
        {data && (
          <p>
            <Verdict verdict={data.verdict} /> <Sentence text={data.reason} />
          </p>
        )}
        {data &&
          data.parts.length > 1 &&
          data.parts.map((part, index) => (
            <div key={index} class="ch-row ch-rule">
              <Verdict verdict={part.verdict} />
              <div>
                <Code text={part.text} />
                <div class="ch-hint">
                  <Sentence text={part.reason} />
                </div>
              </div>
            </div>
          ))}
      </div>
      <Failure text={error} />
    </>
  );
}
