// The script of the page that holds the shared view in Chromium. Its host is the test, as VS Code's is the extension.
import type { Host } from '@chaperone/shared/host';
import { mount, type Mounted } from '@chaperone/shared/view';
import '../../obsidian/src/styles.css';
import './theme.css';

declare global {
  interface Window {
    callHost(name: keyof Host, args: unknown[]): Promise<string | undefined>;
    view: Mounted;
  }
}

const host = new Proxy({} as Host, {
  get:
    (_, name: keyof Host) =>
    async (...args: unknown[]) => {
      const json = await window.callHost(name, args);
      // The benchmark tells the view's own time from that of the test's bridge by this mark.
      if (args[0] === 'session/get') performance.mark('history');
      return JSON.parse(json ?? 'null') as unknown;
    },
});

window.view = mount(document.body.appendChild(document.createElement('main')), host, 'chat');
