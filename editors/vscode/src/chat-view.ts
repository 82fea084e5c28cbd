import { errorText } from '@chaperone/shared/client';
import type { Shell } from '@chaperone/shared/shell/shell';
import * as vscode from 'vscode';
import type { Call, ToWebview } from './bridge';

export const chatViewId = 'chaperone.chat';

/** Puts the shared view in the sidebar, and carries its calls to the shell. */
export class ChatView implements vscode.WebviewViewProvider {
  private view: vscode.WebviewView | undefined;
  private pending = 0;

  constructor(
    private readonly assets: vscode.Uri,
    private readonly shell: () => Shell,
  ) {}

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  /** Shows the count on the view's icon in the activity bar. */
  setPending(pending: number): void {
    if (pending === this.pending) return;
    this.pending = pending;
    this.showBadge();
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const { webview } = view;
    const post = (message: ToWebview) => void (this.view === view && webview.postMessage(message));
    const { host, detach } = this.shell().attach('chat', post);
    this.view = view;
    this.showBadge();

    webview.onDidReceiveMessage(async ({ id, name, args }: Call) => {
      try {
        post({ type: 'reply', id, result: await (host[name] as (...args: unknown[]) => Promise<unknown>)(...args) });
      } catch (error) {
        post({ type: 'reply', id, error: errorText(error) });
      }
    });
    // VS Code does not promise to deliver messages to a hidden view.
    view.onDidChangeVisibility(() => view.visible && post({ type: 'shown' }));
    view.onDidDispose(() => {
      if (this.view === view) this.view = undefined;
      detach();
    });

    const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(this.assets, name)).toString();
    const policy = `default-src 'none'; form-action 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}`;
    webview.options = { enableScripts: true, localResourceRoots: [this.assets] };
    webview.html = `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <title>Chaperone</title>
    <link rel="stylesheet" href="${asset('webview.css')}">
  </head>
  <body><script src="${asset('webview.js')}"></script></body>
</html>`;
  }

  private showBadge(): void {
    // A badge of zero is hidden, where an undefined one would be left as it was.
    if (this.view) this.view.badge = { value: this.pending, tooltip: `${this.pending} waiting for you` };
  }
}
