// Where a chat works. With one folder open there is nothing to say.
import { Folder, TriangleAlert } from 'lucide-preact';
import type { ButtonHTMLAttributes } from 'preact';
import { folderName, pathOf, sameFile, vaultOf } from '../../format';
import type { Session } from '../../protocol';
import { useChats, useStore } from '../hooks';

/** Names the chat's folder, beside the badge. */
export function FolderButton({ session, ...rest }: ButtonHTMLAttributes & { session: Session }) {
  const vaults = useStore().surroundings?.vaults ?? [];
  if (vaults.every((vault) => sameFile(vault, session.vault))) return null;
  const name = folderName(session.vault, vaults);
  return (
    <button class="ch-quiet ch-folder" aria-label={`Folder: ${name}`} title={pathOf(session.vault)} {...rest}>
      <Folder />
      <span class="ch-clip">{name}</span>
    </button>
  );
}

/** Warns that the open file belongs to another folder, whose mode and rules this chat does not have. */
export function OtherFolder({ session }: { session: Session }) {
  const store = useStore();
  const chats = useChats();
  const { vaults = [], focus } = store.surroundings ?? {};
  const other = focus && vaultOf(vaults, focus.uri);
  if (!other || sameFile(other, session.vault) || chats.active?.changing) return null;
  const [here, there] = [session.vault, other].map((vault) => folderName(vault, vaults));
  return (
    <div class="ch-stack ch-aside" role="status">
      <p class="ch-notice ch-notice-warning">
        <TriangleAlert />
        <span>
          The open file is in {there}. This chat has the mode and rules of {here}.
        </span>
      </p>
      <button onClick={() => store.run(chats.setFolder(other))}>Chat in {there}</button>
    </div>
  );
}
