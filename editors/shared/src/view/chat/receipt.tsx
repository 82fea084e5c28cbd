import { Undo2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { bytes, count } from '../../format';
import type { Change, ContextItem, Receipt, UndoneFile } from '../../protocol';
import { Fold } from '../fold';
import { useAction, useStore } from '../hooks';
import { VaultLink } from '../markdown';
import { Code, Failure, FileLink, IconButton, Tag } from '../parts';

/** What goes, or went, with a prompt: each thing's size and the reason for it. */
export function ContextList({ items }: { items: ContextItem[] }) {
  return (
    <ul class="ch-stack">
      {items.map(({ name, uri, bytes: size, why, withheld }, index) => (
        <li key={index}>
          <div class="ch-row ch-spread">
            {uri?.startsWith('file:') ? <FileLink uri={uri}>{name}</FileLink> : <span>{name}</span>}
            <Tag tone={withheld ? 'caution' : 'plain'}>{withheld ? 'not sent' : bytes(size)}</Tag>
          </div>
          <div class="ch-hint">{why}</div>
        </li>
      ))}
    </ul>
  );
}

interface Props {
  sessionId: string;
  turn: number;
  receipt: Receipt;
  restored: Record<string, UndoneFile>;
}

/** What a turn read, fetched and changed, with undo. */
export function TurnReceipt(props: Props) {
  const { read, hosts, changed, uncovered } = props.receipt;
  const facts = [
    read.length > 0 && `read ${count(read.length, 'file')}`,
    hosts.length > 0 && `fetched from ${count(hosts.length, 'host')}`,
    uncovered.length > 0 && `${count(uncovered.length, 'command')} cannot be undone`,
  ].filter(Boolean);
  return (
    <>
      {changed.length > 0 && <Changes {...props} />}
      {facts.length > 0 && (
        <Fold class="ch-receipt" summary={<span>Receipt: {facts.join(', ')}</span>}>
          <ul>
            {read.map((path) => (
              <li key={path}>
                Read <VaultLink target={path}>{path}</VaultLink>
              </li>
            ))}
            {hosts.map((host) => (
              <li key={host}>
                Fetched from <Code text={host} />
              </li>
            ))}
            {uncovered.map((command, index) => (
              <li key={index}>
                Undo does not cover <Code text={command} />
              </li>
            ))}
          </ul>
        </Fold>
      )}
    </>
  );
}

function Changes({ sessionId, turn, receipt, restored }: Props) {
  const { host } = useStore();
  const { error, act } = useAction();
  const [troubles, setTroubles] = useState<UndoneFile[]>([]);
  const drop = (uri?: string) => troubles.filter((file) => uri !== undefined && file.uri !== uri);
  const undo = (uri?: string, force?: boolean) =>
    act(async () => {
      const { files } = await host.request('session/undo', { sessionId, turn, uri, force });
      setTroubles([...drop(uri), ...files.filter((file) => file.outcome !== 'restored')]);
    });
  const undoable = (change: Change) => !change.noUndo && !restored[change.uri];
  return (
    <div class="ch-card ch-changes">
      <div class="ch-row ch-spread">
        <span>Changed {count(receipt.changed.length, 'file')}</span>
        {receipt.changed.some(undoable) && (
          <button class="ch-quiet" onClick={() => undo()}>
            <Undo2 />
            Undo turn
          </button>
        )}
      </div>
      <ul>
        {receipt.changed.map((change) => {
          const { uri, path, kind, from, noUndo } = change;
          const undone = restored[uri];
          const trouble = undone ? undefined : troubles.find((file) => file.uri === uri);
          return (
            <li key={uri}>
              <div class="ch-row">
                <span class="ch-clip">
                  {undone && from ? <VaultLink target={from}>{from}</VaultLink> : <FileLink uri={uri}>{path}</FileLink>}
                </span>
                <Tag tone={undone ? 'good' : 'plain'}>{undone ? 'undone' : kind}</Tag>
                {undoable(change) && <IconButton icon={Undo2} label={`Undo ${path}`} onClick={() => undo(uri)} />}
              </div>
              {from && <p class="ch-hint">{undone ? `Moved back from ${path}` : `From ${from}`}</p>}
              {noUndo && <p class="ch-hint">Cannot be undone: {noUndo}</p>}
              {undone?.detail && !undone.saved && <p class="ch-hint">{undone.detail}</p>}
              <Whereabouts file={undone ?? trouble} />
              {trouble?.outcome === 'failed' && <Failure text={trouble.detail} />}
              {trouble?.outcome === 'conflict' && (
                <div class="ch-stack ch-conflict" role="alert">
                  <p>Not undone, because {trouble.detail}. Undo it anyway? Whatever it replaces is saved first.</p>
                  <div class="ch-row ch-wrap">
                    <button onClick={() => undo(uri, true)}>Undo anyway</button>
                    <button onClick={() => setTroubles(drop(uri))}>Keep it</button>
                  </div>
                </div>
              )}
            </li>
          );
        })}
      </ul>
      <Failure text={error} />
    </div>
  );
}

/** Links to a file that has been renamed since, and to the copies of what undo took away. */
function Whereabouts({ file }: { file?: UndoneFile }) {
  return (
    <>
      {file?.nowUri && (
        <p class="ch-hint">
          It is now <FileLink uri={file.nowUri}>{file.nowPath}</FileLink>
        </p>
      )}
      {file?.saved?.uris.map((uri) => (
        <p key={uri} class="ch-hint">
          {file.outcome === 'restored' ? 'What undo took away' : 'Its text'} is in{' '}
          <FileLink uri={uri}>a saved copy</FileLink>
        </p>
      ))}
    </>
  );
}
