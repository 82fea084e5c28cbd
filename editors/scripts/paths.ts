import { join } from 'node:path';

/** The path of something in the workspace. */
export const inWorkspace = (path: string) => join(import.meta.dirname, '..', path);
