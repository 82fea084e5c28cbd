// Markdown goes from the parser's tokens straight to elements. No HTML string is ever made, and no element
// gets an address, so what a model or a note wrote cannot run, load or link to anything by itself.
import MarkdownIt, { type StateInline, type Token } from 'markdown-it';
import { h, type ComponentChild, type ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { isWebUrl, pathOf } from '../format';
import { CodeBlock } from './code-block';
import { useChats, useStore } from './hooks';
import { Link } from './parts';

const parser = new MarkdownIt({ html: false, linkify: true });
// Many file names, such as notes.md, are also host names.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
parser.validateLink = (url) => isWebUrl(url) || /^file:\/\//i.test(url) || !/^[a-z][a-z\d+-]+:(?!\d+$)/i.test(url);
parser.inline.ruler.before('link', 'wikilink', wikilink);

function wikilink(state: StateInline, silent: boolean): boolean {
  const pattern = /!?\[\[([^[\]|\n]+)(?:\|([^[\]\n]+))?\]\]/y;
  pattern.lastIndex = state.pos;
  const [whole, target = '', alias] = pattern.exec(state.src) ?? [];
  if (!whole || pattern.lastIndex > state.posMax) return false;
  if (!silent) Object.assign(state.push('wikilink', '', 0), { info: target.trim(), content: alias ?? target });
  state.pos += whole.length;
  return true;
}

export function Markdown({ text }: { text: string }) {
  const content = useMemo(() => draw(parser.parse(text, {})), [text]);
  return <div class="ch-markdown">{content}</div>;
}

function draw(tokens: Token[]): ComponentChild[] {
  const enclosing: { token: Token; siblings: ComponentChild[] }[] = [];
  let children: ComponentChild[] = [];
  for (const token of tokens) {
    if (token.hidden) continue;
    if (token.nesting === 1) {
      enclosing.push({ token, siblings: children });
      children = [];
    } else if (token.nesting === -1) {
      const opened = enclosing.pop();
      opened?.siblings.push(container(opened.token, children));
      children = opened?.siblings ?? children;
    } else {
      children.push(leaf(token, enclosing.at(-1)?.token));
    }
  }
  return children;
}

const attribute = (token: Token, name: string) => String(token.attrGet(name) ?? '');

function container(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.tag === 'a') return <Target url={attribute(token, 'href')}>{children}</Target>;
  if (token.tag === 'ol') return <ol start={Number(token.attrGet('start') ?? 1)}>{children}</ol>;
  const align = attribute(token, 'style').replace('text-align:', 'ch-') || undefined;
  return h(token.tag, token.tag === 'table' ? { tabIndex: 0 } : { class: align }, children);
}

// Code that names a file: a path with an extension, or a note, and perhaps a line.
const fileName = /^(?:[\p{L}\d_.-]*\/[\p{L}\d_./-]*\.\w+|[\p{L}\d_./-]+\.md|[\w.-]+\.\w+(?=:\d))(?::\d+)?$/u;

function leaf(token: Token, parent: Token | undefined): ComponentChild {
  const { content } = token;
  switch (token.type) {
    case 'inline':
      return draw(token.children ?? []);
    case 'softbreak':
    case 'hardbreak':
      return <br />;
    case 'hr':
      return <hr />;
    case 'fence':
    case 'code_block':
      return <CodeBlock code={content.replace(/\n$/, '')} language={token.info.trim().split(' ')[0] ?? ''} />;
    case 'code_inline': {
      const code = <code>{content}</code>;
      return parent?.tag !== 'a' && fileName.test(content) ? <VaultLink target={content}>{code}</VaultLink> : code;
    }
    case 'wikilink':
      return <VaultLink target={token.info}>{content}</VaultLink>;
    case 'image': {
      const label = `Image: ${content || 'untitled'}`;
      return parent?.tag === 'a' ? label : <Target url={attribute(token, 'src')}>{label}</Target>;
    }
    default:
      return content;
  }
}

function Target({ url, children }: { url: string; children: ComponentChildren }) {
  const store = useStore();
  if (!isWebUrl(url)) return <VaultLink target={parser.normalizeLinkText(url)}>{children}</VaultLink>;
  return (
    <Link title={url} onOpen={() => store.run(store.host.openUrl(url))}>
      {children}
    </Link>
  );
}

/** A link to a file of the vault. The server says which file it means. */
export function VaultLink({ target, children }: { target: string; children: ComponentChildren }) {
  const store = useStore();
  const chats = useChats();
  const open = async () => {
    const [, name = target, line] = /^(.*?)(?::|#L)(\d+)(?:[-:]L?\d+)?$/.exec(target) ?? [];
    const path = /^file:/i.test(name) ? pathOf(name) : name;
    const { uri } = await store.host.request('vault/link', { vault: chats.vault, target: path });
    await store.host.openFile(uri, line ? Number(line) : undefined);
  };
  return (
    <Link title={target} onOpen={() => store.run(open())}>
      {children}
    </Link>
  );
}
