// The first-run screens: each says what is missing and offers the next step.
import { useContext, useState } from 'preact/hooks';
import type { Surroundings } from '../../host';
import type { EngineStatus } from '../../protocol';
import { ChatsContext, useAction, useStore } from '../hooks';
import { Block, Empty, Failure, Form, Sentence } from '../parts';

interface PathProps {
  label: string;
  value: string;
  onSave: (path: string) => Promise<unknown>;
}

/** A program's path, saved on request. Empty means that it is found by itself. */
export function PathField({ label, value, onSave }: PathProps) {
  const [typed, setTyped] = useState<string>();
  const { error, act } = useAction();
  const save = async () => {
    await onSave((typed ?? value).trim());
    setTyped(undefined);
  };
  return (
    <>
      <Form onSubmit={() => act(save)}>
        <input
          type="text"
          aria-label={label}
          placeholder="Path, or empty to find it"
          spellcheck={false}
          value={typed ?? value}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        {typed !== undefined && <button type="submit">Save</button>}
      </Form>
      <Failure text={error} />
    </>
  );
}

export function ServerPath() {
  const { host, surroundings } = useStore();
  const value = surroundings?.serverPath ?? '';
  return <PathField label="Path of the Chaperone server" value={value} onSave={(path) => host.restartServer(path)} />;
}

export function EnginePath({ engine, value }: { engine: EngineStatus; value: string }) {
  const store = useStore();
  const chats = useContext(ChatsContext);
  const save = async (path: string) => {
    await store.host.request('settings/update', { enginePaths: { [engine.name]: path } });
    store.invalidate('settings');
    await Promise.all([store.fetchStatus(), chats?.restore()]);
  };
  return <PathField label={`Path of ${engine.title}`} value={value} onSave={save} />;
}

/** What stands in for every pane while there is no server. */
export function ServerSetup({ server }: Pick<Surroundings, 'server'>) {
  const store = useStore();
  if (server.state === 'no-vault') return <Empty>Open a folder to start. Chaperone keeps the agent inside it.</Empty>;
  if (!('detail' in server)) return <Empty>Starting the server…</Empty>;
  const missing = server.state === 'missing';
  return (
    <div class="ch-pane">
      <h3>{missing ? 'Install the Chaperone server' : 'The Chaperone server is not running'}</h3>
      <p>{server.detail}</p>
      {missing && (
        <>
          <p>Unpack a release into a folder on your PATH, or run this in a clone of Chaperone:</p>
          <Block>go install ./server/cmd/chaperone</Block>
        </>
      )}
      <p>If the server is somewhere else, give its path:</p>
      <ServerPath />
      <button class="ch-primary" onClick={() => store.run(store.host.restartServer())}>
        Try again
      </button>
    </div>
  );
}

const headings: Record<string, string> = { missing: 'Install', outdated: 'Update', 'logged-out': 'Log in to' };

/** The card for an agent CLI that is missing, too old or logged out. */
export function EngineSetup({ engine }: { engine: EngineStatus }) {
  const store = useStore();
  const chats = useContext(ChatsContext);
  const { busy, error, act } = useAction();
  const others = store.status?.engines.filter((other) => !other.problem) ?? [];
  return (
    <div class="ch-card ch-approval" role="group" aria-label="Engine set-up">
      <h3>
        {headings[engine.problemKind ?? ''] ?? 'Set up'} {engine.title}
      </h3>
      <p>
        <Sentence text={engine.problem ?? ''} />
      </p>
      {engine.problemKind !== 'logged-out' && <EnginePath engine={engine} value="" />}
      <div class="ch-row ch-wrap">
        <button class="ch-primary" onClick={() => act(() => Promise.all([store.fetchStatus(), chats?.restore()]))}>
          {busy ? 'Checking…' : 'Check again'}
        </button>
        {others.map(({ name, title }) => (
          <button key={name} onClick={() => act(async () => chats?.setEngine(name))}>
            Use {title}
          </button>
        ))}
      </div>
      <Failure text={error} />
    </div>
  );
}
