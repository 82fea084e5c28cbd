// The card of changed files, in real VS Code, with the real server and the real Claude Code.
import { renameSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { afterEach, beforeAll, expect, test } from 'vitest';
import { shot } from './support/browser';
import type { ChatView } from './support/chat';
import { openVSCode } from './support/code-server';
import { bash, say, World } from './support/world';

let world: World;
let page: Page;
let chat: ChatView;

beforeAll(async () => {
  world = await World.start({ 'Untitled.md': 'the plan\n', 'Ideas.md': 'one\n', 'Projects/Garden.md': '' });
  const editor = await openVSCode(world);
  const { code } = editor;
  ({ page, chat } = editor);
  await code.status('mode', 'Chaperone').waitFor();
  await code.command('Chaperone: Change permission mode');
  await chat.picker.getByRole('option', { name: 'Full access' }).click();
  await chat.badge('Full access').waitFor();
  return editor.close;
});

afterEach(({ task }) => page.screenshot({ path: shot(`undo ${task.name}`) }));

test('a rename is one row, and what its undo replaces has a link', async () => {
  await world.on('[move]', bash('mv Untitled.md Projects/Plan.md'), say('Moved it.'));
  await chat.send('[move]');
  await chat.reply('Moved it.');
  const rows = chat.root.locator('.ch-changes li');
  expect(await rows.allInnerTexts()).toEqual([expect.stringMatching(/^Projects\/Plan.md\s+moved\s+From Untitled.md$/)]);

  world.write({ 'Untitled.md': 'my new words\n' });
  await chat.button('Undo turn').click();
  await chat.text('Not undone, because another file is at Untitled.md now').waitFor();
  expect(world.read('Projects/Plan.md')).toBe('the plan\n');
  await chat.button('Undo anyway').click();
  await chat.text('Moved back from Projects/Plan.md').waitFor();
  expect(world.read('Untitled.md')).toBe('the plan\n');

  await rows.getByRole('link', { name: 'a saved copy' }).click();
  await page.locator('.view-lines', { hasText: /my.new.words/ }).waitFor();
});

test('undo follows a note that was renamed, and says where it is', async () => {
  await world.on('[edit]', bash('echo two >> Ideas.md'), say('Added it.'));
  await chat.send('[edit]');
  await chat.reply('Added it.');
  renameSync(world.path('Ideas.md'), world.path('Projects/Later.md'));
  await chat.button('Undo Ideas.md').click();
  await chat.text('It is now Projects/Later.md').waitFor();
  expect([world.read('Ideas.md'), world.read('Projects/Later.md')]).toEqual([undefined, 'one\n']);
});
