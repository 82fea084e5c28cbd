import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { homedir } from 'node:os';
import { ServerMissing } from './supervisor';

/** Runs `chaperone serve`. The command is a path, or a name to find on PATH. */
export async function spawnServer(command: string, env = process.env): Promise<ChildProcessWithoutNullStreams> {
  // Windows looks for a program in the working folder first, so that must not be a vault.
  const child = spawn(command.replace(/^~(?=[\\/])/, homedir), ['serve'], { cwd: homedir(), env, windowsHide: true });
  try {
    await once(child, 'spawn');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw code === 'ENOENT' ? new ServerMissing(`No program was found for “${command}”.`) : error;
  }
  // A write to a dead server fails, and its closed output already reports that.
  child.stdin.on('error', () => undefined);
  return child;
}
