// History, settings, the inbox, the log and the first-run screens, clicked in Chromium on the real server.
import { spawnSync } from 'node:child_process';
import { renameSync } from 'node:fs';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bareEditor } from './support/bare-editor';
import { launch } from './support/browser';
import { programs } from './support/programs';
import { buildPage } from './support/view-page';
import { bash, say, settingsFile, World } from './support/world';

let browser: Browser;
beforeAll(async () => {
  [browser] = await Promise.all([launch(), buildPage()]);
});
afterAll(() => browser.close());

test('chats run side by side, and can be searched, renamed, resumed, exported and deleted', async () => {
  const world = await World.start();
  const { chat, page, actions, inspect } = await bareEditor(browser, world);
  await world.on('[bread]', { text: 'Feed the starter.', hold: true });
  await world.on('[trip]', say('Take the tram.'));
  await chat.send('Sourdough [bread]');
  await chat.text('Feed the starter.').waitFor();
  await chat.button('New session').click();
  await chat.send('Lisbon [trip]');
  await chat.reply('Take the tram.');
  await page.getByRole('img', { name: 'working' }).waitFor();
  await inspect('tabs');
  await world.release('[bread]');
  await page.getByRole('img', { name: 'working' }).waitFor({ state: 'detached' });
  await chat.button('Close Sourdough [bread]').click();

  await chat.button('History').click();
  await chat.button('Rename Sourdough [bread]').click();
  await inspect('history');
  await page.getByRole('textbox', { name: 'Title' }).fill('Baking');
  await page.keyboard.press('Enter');
  await chat.button('Rename Baking').waitFor();
  await page.keyboard.type('starter');
  await chat.button('Rename Lisbon [trip]').waitFor({ state: 'detached' });
  await chat.button(/^Baking/).click();
  await chat.reply('Feed the starter.');
  await chat.button('More actions').click();
  await page.getByRole('option', { name: 'Export to Markdown' }).click();
  await expect.poll(() => actions.exportChat.mock.lastCall).toEqual(['Baking', expect.stringContaining('starter')]);

  await chat.button('History').click();
  await chat.button('Delete Baking').click();
  await chat.button('Delete').click();
  await expect.poll(() => page.locator('.ch-entry').allTextContents()).toEqual([expect.stringContaining('Lisbon')]);
});

test('the settings pane writes to the server, and follows a change made elsewhere', async () => {
  const world = await World.start();
  const { chat, page, shell, inspect } = await bareEditor(browser, world);
  const settings = () => shell.request('settings/get', {});
  await chat.button('Settings').click();
  await page.getByLabel('Default mode', { exact: true }).selectOption('Full access');
  await page.getByLabel('Mode for this vault').selectOption('Read only');
  await page.getByLabel('When approval is needed').selectOption('Deny');
  for (const name of ['Review edits', 'Trust this vault', 'Limit the agent']) await page.getByLabel(name).click();
  await page.getByLabel('Also pass').fill('GOPATH, EDITOR');
  await page.keyboard.press('Tab');
  await expect.poll(settings).toMatchObject({
    defaultMode: 'full',
    vaultDefaultMode: 'read-only',
    prompts: 'none',
    reviewEdits: true,
    trusted: true,
    environment: { allowList: true, pass: ['GOPATH', 'EDITOR'] },
  });
  await chat
    .card('Claude Code')
    .getByText(/Version \d+\.\d+\.\d+ at/)
    .waitFor();

  world.write({ [settingsFile]: '{}' });
  await expect.poll(() => page.getByLabel('Mode for this vault').inputValue()).toBe('');
  const verdict = page.getByRole('status').locator('.ch-tag').first();
  await page.getByLabel('Command to try').fill('ls && npm test');
  await expect.poll(() => verdict.textContent()).toBe('ask');
  await page.getByLabel('New rule').fill('Bash(npm test');
  await page.keyboard.press('Enter');
  await page.getByRole('alert').waitFor();
  await page.getByLabel('New rule').fill('Bash(npm test *)');
  await page.keyboard.press('Enter');
  await expect.poll(() => verdict.textContent()).toBe('allow');
  await page.setViewportSize({ width: 300, height: 1700 });
  await inspect('settings');
  await chat.button('Revoke Bash(npm test *)').click();
  await expect.poll(() => verdict.textContent()).toBe('ask');

  await shell.command({ name: 'show', screen: 'about' });
  const { version, engines } = await shell.request('status', {});
  await chat.text('Editor plugin').waitFor();
  expect(await page.locator('dd').allTextContents()).toEqual(expect.arrayContaining([version, engines[0]?.version]));
});

test('a run that was refused is approved and resumed from the inbox, and the log filters its decisions', async () => {
  const world = await World.start({ 'Old.md': 'old' });
  const remove = bash('rm Old.md');
  await world.on('[tidy]', bash('ls'), remove, say('I could not remove it.'), remove, say('Removed.'));
  const run = spawnSync(programs.server, ['run', 'Tidy up [tidy]'], { cwd: world.vault, env: world.env });
  expect(run.status, String(run.stderr)).toBe(3);
  const { chat, page, inspect } = await bareEditor(browser, world);
  await chat.button('Inbox: 1 waiting').click();
  await chat.text('I could not remove it.').waitFor();
  await inspect('inbox');
  await chat.card('Proposal 1: Bash').getByRole('button', { name: 'Allow once' }).click();
  await chat.text('Nothing waits for an answer.').waitFor();
  await chat.button('Resume run').click();
  await chat.text('Removed.').waitFor();
  expect(world.read('Old.md')).toBeUndefined();

  const commands = () => page.locator('summary code').allTextContents();
  await chat.button('Decision log').click();
  await expect.poll(commands).toEqual(['rm Old.md', 'rm Old.md', 'ls']);
  await page.locator('summary').first().click();
  await inspect('log');
  await page.getByLabel('Verdict').selectOption('Allowed');
  await expect.poll(commands).toEqual(['rm Old.md', 'ls']);
  await page.getByRole('searchbox').fill('nothing like this');
  await chat.text('No decisions to show.').waitFor();
});

test('the inbox lists each use of a standing approval', async () => {
  const standing = [{ name: 'scaffold', rule: 'Bash(git init *)' }];
  const world = await World.start({ [settingsFile]: JSON.stringify({ standing }) });
  const { chat } = await bareEditor(browser, world);
  await world.on('[init]', bash('git init'), say('Ready.'));
  await chat.send('[init]');
  await chat.reply('Ready.');
  await chat.button('Inbox').click();
  expect(await chat.root.getByRole('listitem').textContent()).toContain('scaffold let through Bash git init');
});

test('a missing server, CLI and login each get a screen with the next step', async () => {
  const world = await World.start({}, []);
  delete world.env.ANTHROPIC_API_KEY;
  const { chat, page, inspect } = await bareEditor(browser, world, world.path('~/no-such-program'));
  await chat.text('Install the Chaperone server').waitFor();
  await inspect('no-server');
  await page.getByLabel('Path of the Chaperone server').fill(programs.server);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Install Claude Code' }).waitFor();
  await inspect('no-cli');
  await page.getByLabel('Path of Claude Code').fill(programs.claude);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Log in to Claude Code' }).waitFor();
  await inspect('no-login');
});

test('BojuBot’s settings are previewed and imported, without its full access', async () => {
  const data = JSON.stringify({ permissionMode: 'full', vaultExclusions: 'Journal' });
  const world = await World.start({ '.obsidian/plugins/bojubot/data.json': data, 'Journal/Monday.md': '' });
  const { chat, inspect } = await bareEditor(browser, world);
  await chat.text('Import your BojuBot settings?').waitFor();
  await inspect('import');
  await chat.button('Import').click();
  await chat.card('Bring your settings').waitFor({ state: 'detached' });
  expect(world.read('.chaperone.json')).toContain('Journal');
  expect(world.read(settingsFile) ?? '').not.toContain('"full"');
});

test('a vault that moved takes over its old chats', async () => {
  const world = await World.start({ '~/Old/Ideas.md': '' });
  const run = spawnSync(programs.server, ['run', 'From before'], { cwd: world.path('~/Old'), env: world.env });
  expect(run.status, String(run.stderr)).toBe(0);
  renameSync(world.path('~/Old'), world.vault);
  const { chat } = await bareEditor(browser, world);
  await chat.button('Take them over').click();
  await chat.card('Bring your settings').waitFor({ state: 'detached' });
  await chat.button('History').click();
  await chat.button('Rename From before').waitFor();
});

test('an engine’s gaps are accepted by name before it gets a prompt', async () => {
  const files = { '.chaperone.json': '{"private": ["Journal/"]}', 'Journal/Monday.md': '' };
  const world = await World.start(files, [programs.claude, programs.gemini]);
  const { chat, page, shell, inspect } = await bareEditor(browser, world);
  await chat.button('Engine: Claude Code').click();
  await page.getByRole('option', { name: /^Gemini/ }).waitFor();
  await inspect('engines');
  await page.getByRole('option', { name: /^Gemini/ }).click();
  const gaps = chat.card('Promises that this engine cannot keep');
  await gaps.waitFor();
  await inspect('gaps');
  for (const name of await gaps.getByRole('button').allTextContents()) {
    await chat.button(name).click();
    await chat.button(name).waitFor({ state: 'detached' });
  }
  const { sessions } = await shell.request('session/list', {});
  expect(sessions.map(({ engine, gaps }) => [engine, gaps?.some((gap) => gap.blocking)])).toEqual([['gemini', false]]);
});
