import type { ViewCommand } from '../host';
import type { MarkParams } from '../protocol';
import type { Shell } from './shell';

/** An entry in the command palette. */
export interface Command {
  id: string;
  title: string;
  run(shell: Shell): Promise<void>;
}

const inView = (id: string, title: string, command: ViewCommand): Command => ({
  id,
  title,
  run: (shell) => shell.command(command),
});

/** The commands of both editors. */
export const commands: Command[] = [
  inView('open-chat', 'Open chat', { name: 'show', screen: 'chat' }),
  inView('new-session', 'New session', { name: 'newSession' }),
  inView('change-mode', 'Change permission mode', { name: 'pickMode' }),
  inView('toggle-plan', 'Toggle plan', { name: 'togglePlan' }),
  inView('search-sessions', 'Search sessions', { name: 'show', screen: 'history' }),
  inView('show-approvals', 'Show pending approvals', { name: 'show', screen: 'inbox' }),
  inView('show-log', 'Show decision log', { name: 'show', screen: 'log' }),
  inView('manage-permissions', 'Manage permissions', { name: 'show', screen: 'settings' }),
  inView('about', 'About', { name: 'show', screen: 'about' }),
  { id: 'ask-about-selection', title: 'Ask about selection', run: (shell) => shell.askAboutSelection() },
  { id: 'stop', title: 'Stop', run: (shell) => shell.cancel() },
  { id: 'restart-server', title: 'Restart server', run: (shell) => shell.server.start() },
];

/** The actions on a file or folder, which are in the file menu as well as the palette. */
export const markCommands: ({ id: string; title: string } & Omit<MarkParams, 'uri'>)[] = [
  { id: 'mark-private', title: 'Mark private', mark: 'private' },
  { id: 'mark-locked', title: 'Mark locked', mark: 'locked' },
  { id: 'unmark-private', title: 'Remove private mark', mark: 'private', remove: true },
  { id: 'unmark-locked', title: 'Remove locked mark', mark: 'locked', remove: true },
];
