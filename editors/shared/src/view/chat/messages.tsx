import { ArrowDown, LoaderCircle } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { count } from '../../format';
import type { Chat } from '../../state/chat';
import type { Item } from '../../state/transcript';
import { Row } from './row';

// A chat opens with this many rows, and draws as many more each time that the user nears the top.
const page = 40;
const nearEnd = 40;
const nearTop = 400;

/** A chat's rows. It follows the reply until the user scrolls away. Its children go beneath the rows. */
export function Messages({ chat, children }: { chat: Chat; children: ComponentChildren }) {
  const { items, waiting, prompts } = chat.transcript;
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [first, setFirst] = useState(Math.max(0, items.length - page));
  const [away, setAway] = useState(false);
  const position = useRef({ following: true, top: 0, fromEnd: 0 });

  const toEnd = () => {
    if (scroller.current) scroller.current.scrollTop = scroller.current.scrollHeight;
  };
  const showEarlier = () => {
    const box = scroller.current;
    if (box) position.current.fromEnd = box.scrollHeight - box.scrollTop;
    setFirst(Math.max(0, first - page));
  };
  const onScroll = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement) => {
    const now = position.current;
    const rose = scrollTop < now.top;
    // The content may have grown since the last jump to its end, so only a move upward stops the following.
    now.following = scrollHeight - scrollTop - clientHeight < nearEnd || (now.following && !rose);
    now.top = scrollTop;
    setAway(!now.following);
    if (rose && !now.following && scrollTop < nearTop && first > 0) showEarlier();
  };

  useLayoutEffect(() => {
    const box = scroller.current;
    if (box && position.current.fromEnd) box.scrollTop = box.scrollHeight - position.current.fromEnd;
  }, [first]);
  useLayoutEffect(() => {
    position.current.following = true;
    toEnd();
  }, [prompts]);
  useEffect(() => {
    const observer = new ResizeObserver(() => position.current.following && toEnd());
    for (const element of [scroller.current, content.current]) if (element) observer.observe(element);
    return () => observer.disconnect();
  }, []);

  const lastEnd = chat.busy ? -1 : items.findLastIndex((item) => item.kind === 'end');
  // A card that waits is drawn however far back it lies.
  const shown = (item: Item, index: number) => index >= first || (item.kind === 'approval' && !item.outcome);
  return (
    <div class="ch-messages">
      <div
        ref={scroller}
        class="ch-scroll"
        role="log"
        aria-label="Messages"
        aria-busy={chat.session?.state === 'running'}
        tabIndex={0}
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        <div ref={content} class="ch-rows">
          {first > 0 && (
            <button class="ch-quiet" onClick={showEarlier}>
              Show earlier messages
            </button>
          )}
          {items.flatMap((item, index) =>
            shown(item, index) ? <KeptRow key={index} chat={chat} item={item} latest={index === lastEnd} /> : [],
          )}
          {chat.busy && chat.session?.state !== 'waiting' && (
            <p class="ch-notice ch-working">
              <LoaderCircle />
              Working…
            </p>
          )}
          {children}
        </div>
      </div>
      {away && (
        <button class={`ch-jump ${waiting.size ? 'ch-primary' : ''}`} onClick={toEnd}>
          <ArrowDown />
          {waiting.size ? `${count(waiting.size, 'card')} waiting` : 'Latest'}
        </button>
      )}
    </div>
  );
}

// Preact skips an element that it has seen before, so a streamed word draws one row.
function KeptRow({ chat, item, latest }: Parameters<typeof Row>[0]) {
  const kept = useMemo(() => <Row chat={chat} item={item} latest={latest} />, [chat, item, latest]);
  // What the latest turn offers depends on the mode and the settings as well.
  return latest ? <Row chat={chat} item={item} latest /> : kept;
}
