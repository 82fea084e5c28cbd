// The messages between the extension and its webview.
import type { Host, Message } from '@chaperone/shared/host';

/** The webview calls one of the host's functions. */
export interface Call {
  id: string;
  name: keyof Host;
  args: unknown[];
}

export type ToWebview = Message | { type: 'reply'; id: string; result?: unknown; error?: string };
