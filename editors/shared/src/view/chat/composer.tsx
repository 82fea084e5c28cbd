import { useId, useState } from 'preact/hooks';
import type { Session } from '../../protocol';
import type { Chat } from '../../state/chat';
import { useChats, useFocus, useStore } from '../hooks';
import { Options, stepped } from '../picker';
import { Chip, imagesIn, PrivateChip, useEditorChips } from './chips';
import { OtherFolder } from './folder';
import { Popovers } from './popovers';
import { useSuggestions, type Suggestion } from './suggestions';
import { Footer, Toolbar } from './toolbar';

/** The box that a prompt is written in, with its chips and its toolbar. */
export function Composer({ chat, session }: { chat: Chat; session: Session }) {
  const store = useStore();
  const chats = useChats();
  const id = useId();
  const box = useFocus<HTMLTextAreaElement>(chats.focusRequests, chats.popover !== undefined);
  const { text, attachments } = chat.draft;
  const editor = useEditorChips(chat, session);
  // The caret is unknown, and so nothing is suggested, until the user types and after they press Escape.
  const [caret, setCaret] = useState<number>();
  const [highlight, setHighlight] = useState(0);
  const { start, options } = useSuggestions(session, text.slice(0, caret ?? 0));
  const highlighted = Math.min(highlight, options.length - 1);

  const canSend = !chat.busy && !chat.changing && text.trim() !== '';
  const send = () => {
    if (!canSend || chat.changing) return;
    store.run(chats.send(chat, editor.chips));
    editor.drop([...attachments, ...editor.chips].filter((chip) => chip.kind === 'selection'));
    box.current?.focus();
  };
  const accept = ({ insert, attachment }: Suggestion) => {
    box.current?.setRangeText(insert, start, caret ?? start, 'end');
    chats.setDraft(chat, { text: box.current?.value ?? text });
    if (attachment) chats.attach(chat, [attachment]);
    setCaret(undefined);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const { key } = event;
    const option = options[highlighted];
    if (event.isComposing) return;
    if (option && (key === 'ArrowDown' || key === 'ArrowUp'))
      setHighlight(stepped(key, highlighted, options.length) ?? 0);
    else if (option && !event.shiftKey && (key === 'Enter' || key === 'Tab')) accept(option);
    else if (option && key === 'Escape') setCaret(undefined);
    else if (key === 'Enter' && !event.shiftKey) send();
    else if (key === 'Escape' && chat.busy && !chats.popover)
      store.run(store.host.request('session/cancel', { sessionId: chat.id }));
    else return;
    event.preventDefault();
  };
  const take = (event: Event, data: DataTransfer | null) => {
    if (!data) return;
    const uris = data.getData('text/uri-list').split(/\r?\n/);
    const files = uris.filter((uri) => uri.startsWith('file:')).map((uri) => Promise.resolve({ uri }));
    const added = files.length ? files : imagesIn(data);
    if (added.length + data.files.length === 0) return;
    event.preventDefault();
    if (added.length === 0)
      store.setError('Only images can be pasted or dropped. Use Attach files, or @, for the rest.');
    store.run(Promise.all(added).then((list) => chats.attach(chat, list)));
  };

  return (
    <div
      class="ch-composer"
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => take(event, event.dataTransfer)}
      onKeyDown={(event) => event.key === 'Escape' && chats.popover && chats.show('chat')}
    >
      <Popovers chat={chat} session={session} context={editor.chips} />
      {options.length > 0 && (
        <div id={id} class="ch-popover" role="listbox" aria-label="Suggestions" tabIndex={-1}>
          <Options {...{ id, options, highlighted }} onChoose={(option) => accept(option as Suggestion)} />
        </div>
      )}
      <OtherFolder session={session} />
      <div class="ch-input">
        <ul class="ch-chips" aria-label="Sent with the prompt">
          {editor.privateFile && <PrivateChip {...editor.privateFile} />}
          {editor.chips.map((chip) => (
            <Chip key={chip.kind} attachment={chip} onRemove={() => editor.remove(chip)} />
          ))}
          {attachments.map((chip, index) => (
            <Chip
              key={index}
              attachment={chip}
              onRemove={() => {
                editor.remove(chip);
                chats.setDraft(chat, { attachments: attachments.toSpliced(index, 1) });
              }}
            />
          ))}
        </ul>
        <div class="ch-grow" data-text={text}>
          <textarea
            ref={box}
            rows={2}
            aria-label="Message"
            placeholder={chat.busy ? 'Escape stops the agent' : 'Ask, @ a file or / a command'}
            aria-autocomplete="list"
            aria-controls={options.length ? id : undefined}
            aria-activedescendant={options.length ? `${id}${highlighted}` : undefined}
            value={text}
            onInput={({ currentTarget }) => {
              chats.setDraft(chat, { text: currentTarget.value });
              setCaret(currentTarget.selectionStart);
              setHighlight(0);
            }}
            onClick={() => setCaret(undefined)}
            onBlur={() => setCaret(undefined)}
            onKeyDown={onKeyDown}
            onPaste={(event) => take(event, event.clipboardData)}
          />
        </div>
        <Toolbar chat={chat} session={session} onSend={canSend ? send : undefined} />
      </div>
      <Footer session={session} />
    </div>
  );
}
