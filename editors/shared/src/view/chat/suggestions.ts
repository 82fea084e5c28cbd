import type { Attachment, Session } from '../../protocol';
import { useQuery } from '../hooks';
import type { Option } from '../picker';

export interface Suggestion extends Option {
  insert: string;
  attachment?: Attachment;
}

/** What could complete the @-mention or the slash command before the caret, and where that starts. */
export function useSuggestions(session: Session, before: string): { start: number; options: Suggestion[] } {
  const query = /(?:^|\s)@(\S*)$/.exec(before)?.[1];
  const name = /^\/(\S*)$/.exec(before)?.[1];
  const mentions = useQuery('vault/mentions', query === undefined ? undefined : { vault: session.vault, query });
  const offered = useQuery('session/options', name === undefined ? undefined : { sessionId: session.id });

  if (query !== undefined) {
    const options = (mentions.data?.files ?? []).map(({ path, uri }) => {
      const cut = path.lastIndexOf('/');
      const line = path.slice(0, Math.max(cut, 0));
      return { id: uri, title: path.slice(cut + 1), line, insert: `@${path} `, attachment: { uri } };
    });
    return { start: before.length - query.length - 1, options };
  }
  const typed = name?.toLowerCase() ?? '';
  const place = (command: { name: string }) => command.name.toLowerCase().indexOf(typed);
  const options = (offered.data?.commands ?? [])
    .filter((command) => place(command) >= 0)
    .sort((a, b) => place(a) - place(b))
    .map(({ name, description, argumentHint = '' }) => {
      return { id: name, title: `/${name} ${argumentHint}`, line: description, insert: `/${name} ` };
    });
  return { start: 0, options };
}
