import { useChats, useStore } from '../hooks';
import { Link } from '../parts';

export function ChatLink({ sessionId }: { sessionId: string }) {
  const store = useStore();
  const chats = useChats();
  return <Link onOpen={() => store.run(chats.open(sessionId))}>Open chat</Link>;
}
