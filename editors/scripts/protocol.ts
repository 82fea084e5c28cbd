import { readFile } from 'node:fs/promises';
import { compile, type JSONSchema } from 'json-schema-to-typescript';

interface Method {
  name: string;
  description: string;
  notification?: boolean;
  params?: { $ref: string };
  result?: { $ref: string };
}

export const typesFile = new URL('../shared/src/protocol.ts', import.meta.url);

/** Returns the TypeScript form of the server's wire types and methods. */
export async function protocolTypes(): Promise<string> {
  const text = await readFile(new URL('../../protocol/schema.json', import.meta.url), 'utf8');
  const { $defs, methods, version } = JSON.parse(text, simplify) as {
    $defs: Record<string, JSONSchema>;
    methods: Method[];
    version: number;
  };
  const table = (notifications: boolean, entry: (method: Method) => JSONSchema): JSONSchema => {
    const chosen = methods.filter((method) => (method.notification ?? false) === notifications);
    return object(Object.fromEntries(chosen.map((method) => [method.name, entry(method)])));
  };
  const schema = object({
    requests: table(false, ({ description, params = object({}), result = { type: 'null' as const } }) => ({
      description,
      ...object({ params, result }),
    })),
    notifications: table(true, ({ description, params = object({}) }) => ({ description, ...object({ params }) })),
  });
  const types = await compile({ ...schema, $defs }, 'Methods', {
    additionalProperties: false,
    bannerComment: '// Generated from protocol/schema.json by `npm run generate`. Do not edit.',
    style: { singleQuote: true, printWidth: 120 },
  });
  return `${types}\nexport const protocolVersion = ${version};\n`;
}

function object(properties: Record<string, JSONSchema>): JSONSchema {
  return { type: 'object', properties, required: Object.keys(properties) };
}

// The compiler copies a type whose reference has a description, and takes raw JSON with one for an object.
function simplify(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if ('$ref' in value) return { $ref: value.$ref };
  return Object.keys(value).join() === 'description' ? { ...value, tsType: 'unknown' } : value;
}
