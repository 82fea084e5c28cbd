import { badgeText } from '@chaperone/shared/modes';
import type { Summary } from '@chaperone/shared/shell/shell';
import type { Plugin } from 'obsidian';

/** What the server is busy with, the open note's marks, the active chat's mode and the pending count. */
export class StatusBar {
  private readonly progress: HTMLElement;
  private readonly marks: HTMLElement;
  private readonly mode: HTMLElement;
  private readonly pending: HTMLElement;

  constructor(plugin: Plugin, clicks: { mode: () => void; pending: () => void }) {
    const item = (onClick?: () => void) => {
      const element = plugin.addStatusBarItem();
      element.addClass('chaperone-status');
      if (onClick) {
        element.addClass('mod-clickable');
        plugin.registerDomEvent(element, 'click', onClick);
      }
      return element;
    };
    this.progress = item();
    this.marks = item();
    this.mode = item(clicks.mode);
    this.pending = item(clicks.pending);
    this.pending.addClass('chaperone-pending');
  }

  showProgress(text: string | undefined): void {
    this.progress.setText(text ?? '');
  }

  show({ server, session, pending, marks }: Summary): void {
    const reasons = Object.entries({ Private: marks.private, Locked: marks.locked, Pinned: marks.pinned });
    const held = reasons.filter(([, why]) => why);
    this.marks.setText(held.map(([name]) => name).join(', '));
    this.marks.title = held.map(([name, why]) => `${name}: ${why}`).join('\n');
    this.mode.setText('detail' in server ? 'Chaperone is not running' : session ? badgeText(session) : '');
    this.pending.setText(pending ? `${pending} waiting` : '');
  }
}
