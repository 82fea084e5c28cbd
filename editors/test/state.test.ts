import type { Request } from '@chaperone/shared/client';
import { blamedLines, folderName, isWebUrl, pathWithin, revealed, vaultOf } from '@chaperone/shared/format';
import { badgeText } from '@chaperone/shared/modes';
import type { Approval, Event, Session, SessionHistory } from '@chaperone/shared/protocol';
import { Supervisor, type Listener } from '@chaperone/shared/shell/supervisor';
import { Chat } from '@chaperone/shared/state/chat';
import { describe, expect, test, vi } from 'vitest';

const session = { id: 's', state: 'idle', mode: 'standard', plan: false } as Session;
const approval = { id: 'a', kind: 'proposal' } as Approval;
const event = (seq: number, rest: Partial<Event>): Event => ({ sessionId: 's', seq, time: '', type: 'text', ...rest });
const text = (seq: number) => event(seq, { text: String(seq) });

/** A chat whose fetches the test answers, oldest first. */
function chatUnderTest() {
  const fetches: { after?: number; resolve: (history: SessionHistory) => void }[] = [];
  const request = (_: string, { after }: { after?: number }) =>
    new Promise((resolve) => fetches.push({ after, resolve }));
  const chat = new Chat('s', request as Request);
  const answer = (events: Event[], approvals: Approval[] = []) => {
    const done = chat.catchUp();
    fetches.at(-1)?.resolve({ session, events, approvals });
    return done;
  };
  return { chat, fetches, answer };
}

describe('a chat', () => {
  test('applies once each event that arrives while history is being fetched', async () => {
    const { chat, answer } = chatUnderTest();
    void chat.receive(text(2));
    void chat.receive(text(3));
    await answer([text(1), text(2)]);
    expect(chat.transcript.items).toEqual([{ kind: 'text', text: '123' }]);
  });

  test('fetches what it missed after a gap', async () => {
    const { chat, fetches, answer } = chatUnderTest();
    await answer([text(1)]);
    void chat.receive(text(4));
    await answer([text(2), text(3)]);
    expect(fetches.map(({ after }) => after)).toEqual([0, 1]);
    expect(chat.transcript.items).toEqual([{ kind: 'text', text: '1234' }]);
  });

  test('prefers the fetched session to one in a stored event', async () => {
    const { chat, answer } = chatUnderTest();
    await answer([event(1, { type: 'session', session: { ...session, override: 'full' } })]);
    expect(chat.session).toEqual(session);
  });

  test('closes a card that the server no longer lists, and gives a reopened proposal a new one', async () => {
    const { chat, answer } = chatUnderTest();
    await answer([event(1, { type: 'approval', approval })]);
    await chat.receive(event(2, { type: 'approval', approval }));
    await chat.receive(event(3, { type: 'from-a-later-release' }));
    expect(chat.transcript.items).toEqual([
      { kind: 'approval', approval, outcome: 'withdrawn' },
      { kind: 'approval', approval },
    ]);
  });
});

test('the supervisor gives up on a server that keeps dying', async () => {
  const listeners: Listener[] = [];
  const connect = (listener: Listener) => {
    listeners.push(listener);
    return Promise.resolve({ request: vi.fn(), notify: vi.fn(), stop: () => Promise.resolve() });
  };
  const supervisor = new Supervisor(connect, { event: vi.fn(), changed: vi.fn(), stateChanged: vi.fn() });
  await supervisor.start();
  for (let deaths = 0; deaths < 5; deaths++) {
    await expect.poll(() => supervisor.state.state).toBe('ready');
    listeners.at(-1)?.closed();
  }
  expect(supervisor.state).toEqual({ state: 'failed', detail: 'The server stopped 5 times in a minute.' });
  expect(listeners).toHaveLength(5);
});

test('the badge names an override, Plan and a change that waits', () => {
  const pending = { mode: 'read-only', plan: false } as const;
  expect(badgeText({ ...session, override: 'full', plan: true, pending })).toBe(
    'Full access · override · Plan → Read only next turn',
  );
});

test.each([
  ['file:///v', 'file:///v/a%20b.md', 'a b.md'],
  ['file:///v', 'file:///vault/a.md', undefined],
  ['file:///C:/v/', 'file:///c%3A/v/a.md', 'a.md'],
])('in %s, %s is %s', (vault, uri, path) => {
  expect(pathWithin(vault, uri)).toBe(path);
});

test('a file belongs to the innermost folder, and folders of one name are told apart', () => {
  const vaults = ['file:///a/notes', 'file:///a/notes/work', 'file:///b/notes/'];
  expect(vaultOf(vaults, 'file:///a/notes/work/x.md')).toBe('file:///a/notes/work');
  expect(vaults.map((vault) => folderName(vault, vaults))).toEqual(['a/notes', 'work', 'b/notes']);
});

test.each([
  ['/my notes/.chaperone.json:3: bad', [{ uri: 'file:///my%20notes/.chaperone.json', line: 3 }]],
  ['mend this first: /a#b/s.json:1: bad\n/a#b/s.json:1: worse', [{ uri: 'file:///a%23b/s.json', line: 1 }]],
  ['C:\\v\\s.json:12: bad', [{ uri: 'file:///C%3A/v/s.json', line: 12 }]],
  ['//host/share/s.json:1: bad', []],
  ['/v/run.sh:2: bad, and the rule at /v/s.json:2 denies it', []],
])('the lines that %j blames', (message, lines) => {
  expect(blamedLines(message)).toEqual(lines);
});

test('only web and mail links leave the editor', () => {
  const urls = ['https://a.example', 'mailto:a@a.example', 'command:x', 'obsidian://open', 'javascript:1', ' http://a'];
  expect(urls.filter(isWebUrl)).toEqual(urls.slice(0, 2));
});

test('characters that hide part of a command are spelled out', () => {
  expect(revealed('ls\u202e\r\n\trm é')).toBe('ls‹U+202E›‹U+000D›\n\trm é');
});
