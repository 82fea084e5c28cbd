import type { Request } from '../client';
import type { Draft } from '../host';
import type { Event, Session } from '../protocol';
import { Transcript } from './transcript';

/** One tab's session, kept in step with the server. */
export class Chat {
  /** Names the tab for as long as it is open, even if it gets another session. */
  readonly key: string;
  session: Session | undefined;
  transcript = new Transcript();
  /** Set from sending a prompt until the server answers, so that the view need not wait for an event. */
  sending = false;
  /** Set while the chat's mode, folder or engine is being changed. A prompt would not get what the screen shows. */
  changing = false;
  /** The chat that was left for this one in the middle of a turn. */
  left: Chat | undefined;
  private seq = 0;
  // Events that arrive while history is being fetched wait here.
  private held: Event[] = [];
  private fetching: Promise<void> | undefined;

  constructor(
    public id: string,
    private readonly request: Request,
    public draft: Draft = { text: '', attachments: [] },
  ) {
    this.key = id;
  }

  get busy(): boolean {
    return this.sending || (this.session !== undefined && this.session.state !== 'idle');
  }

  /** Whether nothing would be lost by dropping the session. */
  get untouched(): boolean {
    return this.session !== undefined && !this.session.unattended && this.transcript.prompts === 0 && !this.busy;
  }

  /** Applies a live event. After a gap it fetches what was missed. */
  async receive(event: Event): Promise<void> {
    if (!this.fetching && this.session && event.seq <= this.seq + 1) return this.apply(event);
    this.held.push(event);
    await this.catchUp();
  }

  /** Fetches the events that this chat has not seen. */
  catchUp(): Promise<void> {
    this.fetching ??= this.fetch();
    return this.fetching;
  }

  /** Shows another session in place of this one. */
  async restart(id: string): Promise<void> {
    while (this.fetching) await this.fetching;
    this.id = id;
    this.seq = 0;
    this.transcript = new Transcript();
    await this.catchUp();
  }

  private async fetch(): Promise<void> {
    try {
      const { session, events, approvals } = await this.request('session/get', { sessionId: this.id, after: this.seq });
      for (const event of events) this.apply(event);
      this.session = session;
      this.transcript.reconcile(approvals);
      // After a gap among these, the next live event fetches again.
      for (const event of this.held) if (event.seq <= this.seq + 1) this.apply(event);
    } finally {
      this.held = [];
      this.fetching = undefined;
    }
  }

  private apply(event: Event): void {
    if (event.seq <= this.seq) return;
    this.seq = event.seq;
    this.session = event.session ?? this.session;
    this.transcript.apply(event);
  }
}
