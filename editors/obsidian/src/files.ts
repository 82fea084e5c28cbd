import { pathWithin } from '@chaperone/shared/format';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { FileSystemAdapter, type App, type TFile } from 'obsidian';

/** The vault's folder on disk, with symlinks resolved, as the server names it. */
export function vaultFolder({ vault }: App): string {
  if (!(vault.adapter instanceof FileSystemAdapter)) throw new Error('Chaperone needs a vault on disk.');
  return realpathSync(vault.adapter.getBasePath());
}

/** The URI of a path in the vault. The empty path is the vault itself. */
export function uriOf(app: App, path: string): string {
  return pathToFileURL(join(vaultFolder(app), path)).href;
}

/** The file that a URI names, when Obsidian knows it. */
export function fileAt(app: App, uri: string): TFile | null {
  const path = pathWithin(uriOf(app, ''), uri);
  return path ? app.vault.getFileByPath(path.normalize()) : null;
}
