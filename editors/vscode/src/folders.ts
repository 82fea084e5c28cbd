// The server names files by their real paths, and a workspace folder may have been opened through a symlink.
import { pathWithin } from '@chaperone/shared/format';
import { existsSync, realpathSync } from 'node:fs';
import * as vscode from 'vscode';

const realFolders = new WeakMap<vscode.WorkspaceFolder, vscode.Uri>();

function folders(): { opened: vscode.Uri; real: vscode.Uri }[] {
  const onDisk = vscode.workspace.workspaceFolders?.filter(({ uri }) => uri.scheme === 'file') ?? [];
  return onDisk.map((folder) => {
    const { uri } = folder;
    const real = realFolders.get(folder) ?? (existsSync(uri.fsPath) ? vscode.Uri.file(realpathSync(uri.fsPath)) : uri);
    realFolders.set(folder, real);
    return { opened: uri, real };
  });
}

function moved(uri: vscode.Uri, from: 'opened' | 'real', to: 'opened' | 'real'): vscode.Uri {
  for (const folder of folders()) {
    const path = pathWithin(folder[from].toString(), uri.toString());
    if (path) return vscode.Uri.joinPath(folder[to], path);
  }
  return uri;
}

/** The workspace folders, as the server names them. */
export const vaults = () => folders().map(({ real }) => real.toString());

/** A file as the server names it. */
export const forServer = (uri: vscode.Uri) => moved(uri, 'opened', 'real').toString();

/** A file that the server named, as the workspace knows it. */
export function inWorkspace(uri: string): vscode.Uri {
  const parsed = vscode.Uri.parse(uri, true);
  // Opening a URI of another scheme can run a command.
  if (parsed.scheme !== 'file') throw new Error('Only files can be opened.');
  return moved(parsed, 'real', 'opened');
}
