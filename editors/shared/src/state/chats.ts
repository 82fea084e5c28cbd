import { errorText } from '../client';
import { pathWithin } from '../format';
import type { Draft, Message, Screen, ViewCommand } from '../host';
import type { Attachment, Mode, NewSessionParams, Session } from '../protocol';
import { Chat } from './chat';
import type { Store } from './store';

export type Popover = 'mode' | 'model' | 'engine' | 'preview' | 'more';

/** The open chats, and which screen the view shows. */
export class Chats {
  tabs: Chat[] = [];
  active: Chat | undefined;
  screen: Screen = 'chat';
  popover: Popover | undefined;
  /** Why no session could be started. */
  failure: string | undefined;
  /** Rises when the screen should take the keyboard. */
  focusRequests = 0;
  private chosenVault: string | undefined;
  private wasReady = false;
  // The latest command waits here while the server starts.
  private command: ViewCommand | undefined;
  // Restoring and commands take turns, so that a command never acts on half-restored tabs.
  private queue: Promise<unknown>;

  constructor(
    private readonly store: Store,
    started: Promise<void>,
  ) {
    this.queue = started;
  }

  /** The vault that history, the inbox, the log and settings are about. */
  get vault(): string | undefined {
    return this.chosenVault ?? this.active?.session?.vault ?? this.store.surroundings?.vaults[0];
  }

  chooseVault(vault: string): void {
    this.chosenVault = vault;
    this.store.changed();
  }

  receive(message: Message): void {
    const { store } = this;
    switch (message.type) {
      case 'surroundings':
        if (store.ready && !this.wasReady) this.enqueue(() => this.restore());
        this.obey();
        this.wasReady = store.ready;
        break;
      case 'shown':
        if (store.ready) this.enqueue(() => this.restore());
        break;
      case 'event': {
        const chat = this.tabs.find(({ id }) => id === message.event.sessionId);
        if (chat) store.run(chat.receive(message.event).then(() => store.changedSoon()));
        break;
      }
      case 'command':
        this.command = message.command;
        this.obey();
        break;
    }
  }

  show(screen: Screen): void {
    this.screen = screen;
    this.popover = undefined;
    this.focusRequests++;
    this.store.changed();
  }

  setPopover(popover: Popover | undefined): void {
    this.popover = popover;
    this.store.changed();
  }

  /** Opens a session in a tab, or goes to its tab. */
  async open(sessionId: string): Promise<void> {
    const chat = await this.load(sessionId);
    this.activate(chat);
    this.show('chat');
  }

  /** Starts a session. It takes the place, and the draft, of an untouched one. */
  async create(params: NewSessionParams = {}): Promise<void> {
    const { surroundings, saved, host } = this.store;
    const focus = surroundings?.focus?.uri;
    const vault = surroundings?.vaults.find((uri) => focus && pathWithin(uri, focus)) ?? this.vault;
    const session = await host.request('session/new', { vault, engine: saved.engine, ...params });
    await this.continueIn(session);
  }

  /** Closes a tab and stops its agent. The chat stays in history, unless it is empty. */
  async close(chat: Chat): Promise<void> {
    await this.store.host.request('session/close', { sessionId: chat.id });
    await this.forget(chat.id);
  }

  async delete(sessionId: string): Promise<void> {
    await this.store.host.request('session/delete', { sessionId });
    await this.forget(sessionId);
  }

  async setEngine(engine: string): Promise<void> {
    const kept = this.active?.untouched ? this.active.session : undefined;
    await this.create({ engine, ...(kept && { mode: kept.mode, vault: kept.vault }) });
    this.store.save({ engine });
  }

  async setMode(chat: Chat, mode: Mode): Promise<void> {
    const session = await this.store.host.request('session/setMode', { sessionId: chat.id, mode });
    if (session.id !== chat.id) await this.continueIn(session);
  }

  async togglePlan(chat: Chat): Promise<void> {
    const standing = chat.session?.pending ?? chat.session;
    await this.store.host.request('session/setPlan', { sessionId: chat.id, plan: !standing?.plan });
  }

  setDraft(chat: Chat, change: Partial<Draft>): void {
    chat.draft = { ...chat.draft, ...change };
    this.save();
  }

  attach(chat: Chat, added: Attachment[]): void {
    const same = (a: Attachment, b: Attachment) => a.uri === b.uri && a.text === b.text;
    const kept = chat.draft.attachments.filter((old) => !added.some((attachment) => same(old, attachment)));
    this.setDraft(chat, { attachments: [...kept, ...added] });
  }

  /** Sends the draft, with the chips from the editor. A refused prompt goes back into the box. */
  async send(chat: Chat, context: Attachment[]): Promise<void> {
    const { draft } = chat;
    const { prompts } = chat.transcript;
    const attachments = [...draft.attachments, ...context];
    this.store.setError(undefined);
    this.setDraft(chat, { text: '', attachments: [] });
    chat.sending = true;
    try {
      await this.store.host.request('session/prompt', { sessionId: chat.id, text: draft.text, attachments });
    } catch (error) {
      if (chat.transcript.prompts === prompts) this.giveBack(chat, draft);
      throw error;
    } finally {
      chat.sending = false;
      this.store.changed();
    }
  }

  /** Rebuilds the tabs from the server, and starts a session when there is none. */
  async restore(): Promise<void> {
    const { tabs, active, drafts } = this.store.saved;
    const loads = await Promise.allSettled(tabs.map((id) => this.load(id)));
    // While the server is away, a chat that failed to load is not known to be gone.
    if (!this.store.ready) return;
    this.tabs = loads.flatMap((load) => (load.status === 'fulfilled' ? [load.value] : []));
    const orphans = tabs.filter((id) => !this.tabs.some((chat) => chat.id === id)).flatMap((id) => drafts[id] ?? []);
    await this.settleOn(this.tabs.find(({ id }) => id === active));
    // An empty session does not outlive its server, but what was typed for it does.
    for (const draft of orphans) if (this.active) this.giveBack(this.active, draft);
  }

  private giveBack(chat: Chat, { text, attachments }: Draft): void {
    this.setDraft(chat, { text: [text, chat.draft.text].filter(Boolean).join('\n') });
    this.attach(chat, attachments);
  }

  private obey(): void {
    const { command } = this;
    if (!command || !this.store.ready) return;
    this.command = undefined;
    this.enqueue(() => this.carryOut(command));
  }

  private async carryOut(command: ViewCommand): Promise<void> {
    if (command.name === 'show') return this.show(command.screen);
    if (command.name === 'open') return this.open(command.sessionId);
    const chat = this.active;
    this.show('chat');
    if (!chat) return;
    if (command.name === 'attach') this.attach(chat, [command.attachment]);
    else if (command.name === 'pickMode') this.setPopover('mode');
    else if (command.name === 'togglePlan') await this.togglePlan(chat);
    else await this.create();
  }

  private async load(id: string): Promise<Chat> {
    const known = this.tabs.find((chat) => chat.id === id);
    const chat = known ?? new Chat(id, this.store.host.request, this.store.saved.drafts[id]);
    // The chat is listed before it is fetched, so that it misses no event.
    if (!known) this.tabs = [...this.tabs, chat];
    try {
      await chat.catchUp();
    } catch (error) {
      if (!known) this.tabs = this.tabs.filter((tab) => tab !== chat);
      throw error;
    }
    return chat;
  }

  private async continueIn(session: Session): Promise<void> {
    const previous = this.active;
    const chat = await this.load(session.id);
    const replaced = previous?.untouched ? previous : undefined;
    if (replaced) {
      chat.draft = replaced.draft;
      this.tabs = this.tabs.filter((tab) => tab !== replaced);
    }
    this.activate(chat);
    if (replaced) await this.store.host.request('session/close', { sessionId: replaced.id });
  }

  private async forget(id: string): Promise<void> {
    this.tabs = this.tabs.filter((chat) => chat.id !== id);
    if (this.active?.id === id) this.active = undefined;
    await this.settleOn(this.active);
  }

  private async settleOn(chat = this.tabs.at(-1)): Promise<void> {
    if (chat) return this.activate(chat);
    this.active = undefined;
    try {
      await this.create();
    } catch (error) {
      this.failure = errorText(error);
      this.store.changed();
    }
  }

  private activate(chat: Chat): void {
    this.active = chat;
    this.chosenVault = undefined;
    this.failure = undefined;
    this.save();
  }

  private save(): void {
    // Pasted data is too large to write out on every key.
    const small = ({ text, attachments }: Draft) => ({
      text,
      attachments: attachments.filter(({ uri }) => !uri.startsWith('data:')),
    });
    this.store.save({
      tabs: this.tabs.map(({ id }) => id),
      active: this.active?.id,
      drafts: Object.fromEntries(this.tabs.map(({ id, draft }) => [id, small(draft)])),
    });
  }

  private enqueue(work: () => Promise<void>): void {
    const done = this.queue.then(work);
    this.store.run(done);
    this.queue = done.catch(() => undefined);
  }
}
