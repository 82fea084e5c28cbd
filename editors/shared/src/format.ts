/** "1 file", "2 files". */
export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? '' : 's'}`;
}

export function bytes(n: number): string {
  if (n < 1000) return `${n} B`;
  return n < 1e6 ? `${(n / 1e3).toFixed(1)} kB` : `${(n / 1e6).toFixed(1)} MB`;
}

export function dollars(usd: number): string {
  return usd > 0 && usd < 0.005 ? '<$0.01' : `$${usd.toFixed(2)}`;
}

/** The time for today, and the date as well for any other day. */
export function when(time: string): string {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, { dateStyle: today ? undefined : 'medium', timeStyle: 'short' });
}

/** The path in a file URI, for showing. */
export function pathOf(uri: string): string {
  return decodeURIComponent(new URL(uri).pathname).replace(/^\/(?=[a-z]:)/i, '');
}

export function nameOf(uri: string): string {
  return pathOf(uri).split('/').findLast(Boolean) ?? '/';
}

/** The file's path inside the vault, or nothing when it lies outside. Editors escape URIs differently. */
export function pathWithin(vault: string, uri: string): string | undefined {
  const lowerDrive = (path: string) => path.replace(/^[A-Z]:/, (drive) => drive.toLowerCase());
  const root = lowerDrive(pathOf(vault)).replace(/\/?$/, '/');
  const path = lowerDrive(pathOf(uri));
  return path.startsWith(root) ? path.slice(root.length) : undefined;
}

/** A call's summary, without the vault's own path before it. */
export function shortened(summary: string, vault: string | undefined): string {
  const root = vault && `${pathOf(vault).replace(/\/$/, '')}/`;
  return root && summary.replaceAll('\\', '/').startsWith(root) ? summary.slice(root.length) : summary;
}

/** Whether a link may be handed to the browser. Other schemes can run editor commands. */
export function isWebUrl(url: string): boolean {
  return /^(https?:\/\/|mailto:)/i.test(url);
}

/** Spells out the characters that would hide or reorder part of a command or a path. */
export function revealed(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|[\p{Cf}\p{Zl}\p{Zp}]/gu, (hidden) => {
    return `‹U+${(hidden.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}›`;
  });
}
