import { useState } from 'preact/hooks';
import { pathOf } from '../../format';
import type { ImportPreview } from '../../protocol';
import { useAction, useQuery, useStore } from '../hooks';
import { Checkbox, Code, Failure } from '../parts';

/** What a vault that is new to Chaperone could take over. */
export function Offers({ vault }: { vault: string }) {
  const store = useStore();
  const { error, act } = useAction();
  const { data } = useQuery('vault/offers', store.saved.offered.includes(vault) ? undefined : { vault });
  if (!data || (!data.import && data.moved.length === 0)) return null;

  const { request } = store.host;
  const dismiss = () => store.save({ offered: [...store.saved.offered, vault] });
  const take = (work: () => Promise<unknown>) =>
    act(async () => {
      await work();
      dismiss();
    });
  return (
    <div class="ch-card" role="group" aria-label="Bring your settings">
      {data.import && (
        <Import preview={data.import} onImport={(parts) => take(() => request('vault/import', { vault, ...parts }))} />
      )}
      {data.moved.length > 0 && <h3>Did this vault move?</h3>}
      {data.moved.map((from) => (
        <div key={from} class="ch-stack">
          <p>
            There are chats or settings for <Code text={pathOf(from)} />, which is gone.
          </p>
          <button onClick={() => take(() => request('vault/adopt', { vault, from }))}>Take them over</button>
        </div>
      ))}
      <button class="ch-quiet" onClick={dismiss}>
        No, thanks
      </button>
      <Failure text={error} />
    </div>
  );
}

interface ImportProps {
  preview: ImportPreview;
  onImport: (parts: { full: boolean; private: boolean }) => void;
}

function Import({ preview, onImport }: ImportProps) {
  const [parts, setParts] = useState({ full: false, private: true });
  return (
    <>
      <h3>Import your BojuBot settings?</h3>
      <ul class="ch-bullets">
        {preview.changes.map((change) => (
          <li key={change}>{change}</li>
        ))}
      </ul>
      {preview.exclusions.length > 0 && (
        <Checkbox checked={parts.private} onChange={(on) => setParts({ ...parts, private: on })}>
          Make its exclusions private: <Code text={preview.exclusions.join(', ')} />
        </Checkbox>
      )}
      {preview.full && (
        <Checkbox checked={parts.full} onChange={(full) => setParts({ ...parts, full })}>
          Keep Full access as this vault’s default mode
        </Checkbox>
      )}
      <p class="ch-hint">None of BojuBot’s files is changed.</p>
      <button class="ch-primary" onClick={() => onImport(parts)}>
        Import
      </button>
    </>
  );
}
