import type { Saved } from '@chaperone/shared/host';
import { commands, markCommands } from '@chaperone/shared/shell/commands';
import { Shell } from '@chaperone/shared/shell/shell';
import * as vscode from 'vscode';
import { version } from '../package.json';
import { editorActions, notify } from './actions';
import { ChatView, chatViewId } from './chat-view';
import { decorateMarks, watchDocuments } from './documents';
import { vaults } from './folders';
import { connect, serverPath } from './server';
import { StatusBar } from './status-bar';

let running: Shell | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const { window, workspace } = vscode;
  const log = window.createOutputChannel('Chaperone', { log: true });
  const statusBar = new StatusBar();
  const marksChanged = new vscode.EventEmitter<undefined>();
  const view = new ChatView(vscode.Uri.joinPath(context.extensionUri, 'dist'), () => shell);
  const shell: Shell = new Shell({
    version,
    notify,
    serverPath,
    hasDiffEditor: true,
    actions: editorActions(context),
    vaults,
    connect: (listener) => connect(context, log, listener),
    setServerPath: async (path) =>
      workspace.getConfiguration('chaperone').update('serverPath', path || undefined, true),
    load: () => context.workspaceState.get<Saved>('view'),
    save: async (saved) => context.workspaceState.update('view', saved),
    reveal: async () => vscode.commands.executeCommand(`${chatViewId}.focus`),
    isVisible: () => view.visible,
    marksChanged: () => marksChanged.fire(undefined),
    showSummary(summary) {
      statusBar.show(summary);
      view.setPending(summary.pending);
    },
  });

  const register = (id: string, run: (uri?: vscode.Uri, selected?: vscode.Uri[]) => Promise<unknown>) =>
    vscode.commands.registerCommand(
      `chaperone.${id.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())}`,
      (...args: Parameters<typeof run>) => shell.run(run(...args)),
    );
  context.subscriptions.push(
    log,
    statusBar,
    marksChanged,
    window.registerWebviewViewProvider(chatViewId, view, { webviewOptions: { retainContextWhenHidden: true } }),
    ...commands.map((command) => register(command.id, () => command.run(shell))),
    ...markCommands.map((command) =>
      register(command.id, async (uri, selected) => {
        for (const file of selected?.length ? selected : [uri]) await shell.mark(command, file?.toString());
      }),
    ),
    ...watchDocuments(shell),
    decorateMarks(shell, marksChanged.event),
    workspace.onDidChangeWorkspaceFolders(() => shell.vaultsChanged()),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('chaperone') && shell.server.start()),
  );
  running = shell;
  void shell.server.start();
}

export async function deactivate(): Promise<void> {
  await running?.server.stop();
}
