import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { inWorkspace } from '../scripts/paths';
import { programs } from './support/programs';
import { bash, say, World } from './support/world';

test('Neovim changes the mode and answers an approval with no plugin', async () => {
  const world = await World.start({ 'Old.md': 'old' });
  onTestFinished(() => world.stop());
  await world.on('[remove]', bash('rm Old.md'), say('Removed.'));
  const args = ['--headless', '--clean', '-l', inWorkspace('test/neovim.lua'), programs.server, '[remove]'];
  const { stdout } = await promisify(execFile)(programs.nvim, args, { cwd: world.vault, env: world.env });
  // Neovim can quit with 0 at a prompt, so the last line is the proof that the script ran.
  expect(stdout).toMatch(
    /^asked: .*\nmode: read-only\nmode: standard\nasked: .*rm Old\.md[^]*\nsessions: 2\nfinished\n$/,
  );
  expect(world.read('Old.md')).toBeUndefined();
});
