import { writeFile } from 'node:fs/promises';
import { protocolTypes, typesFile } from './protocol';

await writeFile(typesFile, await protocolTypes());
