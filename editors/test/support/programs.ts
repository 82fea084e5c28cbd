import { execFileSync } from 'node:child_process';
import { inWorkspace } from '../../scripts/paths';

/** The programs under test, and the tools that `make test-editors` installs. */
export const programs = {
  server: inWorkspace('dist/test/chaperone'),
  model: inWorkspace('dist/test/scriptedmodel'),
  claude: inWorkspace('../.tools/claude/node_modules/.bin/claude'),
  gemini: inWorkspace('../.tools/gemini/node_modules/.bin/gemini'),
  codeServer: inWorkspace('../.tools/code-server/bin/code-server'),
  nvim: inWorkspace('../.tools/nvim/bin/nvim'),
};

/** Builds the Go programs, once before all tests. */
export function setup(): void {
  const packages = ['./server/cmd/chaperone', './server/internal/rehearsal/scriptedmodel'];
  execFileSync('go', ['build', '-o', inWorkspace('dist/test/'), ...packages], {
    cwd: inWorkspace('..'),
    stdio: 'inherit',
  });
}
