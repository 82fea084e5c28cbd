// Usage: npm run package:obsidian -- --out FOLDER
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { buildObsidian } from './build';

const { out } = parseArgs({ options: { out: { type: 'string', default: 'dist/obsidian' } } }).values;
await buildObsidian(resolve(out));
