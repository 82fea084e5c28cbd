// The least that a host on the SDK can be while it sees every call: one warm CLI, and a callback that says yes.
// It reads a prompt a line, and prints what it saw of each turn, with times in nanoseconds.
import { createInterface } from 'node:readline';

const [sdk, cli, ...tools] = process.argv.slice(2);
const { query } = await import(sdk);

let start, answer;
const elapsed = () => Number(process.hrtime.bigint() - start);

async function* prompts() {
  for await (const line of createInterface({ input: process.stdin })) {
    start = process.hrtime.bigint();
    answer = { bytes: 0, judged: 0 };
    const message = { role: 'user', content: JSON.parse(line) };
    yield { type: 'user', parent_tool_use_id: null, client_composed: true, message };
  }
}

const chat = query({
  prompt: prompts(),
  options: {
    pathToClaudeCodeExecutable: cli,
    systemPrompt: { type: 'preset', preset: 'claude_code' },
    tools,
    includePartialMessages: true,
    permissionMode: 'default',
    settingSources: ['user'],
    // Without this rule the CLI settles reads by itself, and the callback never hears of them.
    settings: { permissions: { ask: ['*'] } },
    settingsDelivery: 'initialize',
    canUseTool: async (_, input) => {
      answer.judged++;
      return { behavior: 'allow', updatedInput: input };
    },
  },
});
await chat.initializationResult();
console.log('"ready"');

for await (const message of chat) {
  const text = message.event?.delta?.text;
  if (text) {
    answer.firstText ??= elapsed();
    answer.bytes += text.length;
  } else if (message.type === 'result') {
    console.log(JSON.stringify({ ...answer, whole: elapsed() }));
  }
}
