import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { COMMANDS } from '../../lib/cli/commands.ts';
import { answer } from '../../lib/cli/completion/answer.ts';
import { wordsOf } from '../../lib/cli/completion/words.ts';
import { helpText } from '../../lib/cli/help.ts';
import { splitCommandLine } from '../../lib/cli/split.ts';
import { noteConversation } from '../../lib/conversations/index-file.ts';
import { quoteCommand } from '../../lib/system/quote.ts';
import { remember } from '../../lib/workspace/memory.ts';
import { makeHost } from '../support/host.ts';
import { openTerminal } from '../support/terminal.ts';

const SHELLS = {
  bash: ['bash --norc', 'eval "$(codex-devpod completion bash)"'],
  zsh: ['zsh -f', 'autoload -U compinit; compinit -u -D; eval "$(codex-devpod completion zsh)"'],
  fish: ['fish --no-config', 'set fish_autosuggestion_enabled 0; codex-devpod completion fish | source'],
};

const COMPLETIONS = {
  doct: 'doctor',
  'exec --sess': 'exec --session-id',
  '--sandbox read': '--sandbox read-only',
  '--runtime=po': '--runtime=podman',
  'resume 12': 'resume 1234abcd',
  '-w docker:b': String.raw`-w docker\\?:box`,
  my: String.raw`my\\ app/`,
  '--fixture=scr': '--fixture=script.json',
};

it.each(Object.keys(SHELLS))('completes at Tab in %s', async (shell) => {
  const host = makeHost();
  host.enter();
  host.write({ 'my app/file': '', 'my file': '', 'script.json': '' });
  remember('w', { name: 'box', request: { workspace: 'docker:box' } });
  await noteConversation({ id: '0199-1234abcd', workspace: 'w', usedAt: 1, preview: 'a: $(touch ran) `b`' });
  const terminal = openTerminal(host);
  const [start, load] = SHELLS[shell];
  terminal.enter(`${start} -i`);
  terminal.type(`${load}; echo loaded | tr a-z A-Z\n`);
  await terminal.waitFor('LOADED');
  for (const [typed, completed] of Object.entries(COMPLETIONS)) {
    terminal.type(`codex-devpod ${typed}\t`);
    await terminal.waitFor(new RegExp(`codex-devpod ${completed}$`));
    terminal.press('C-u');
  }
});

it('follows subcommands, and asks a command for its operands', async () => {
  const open = { usage: 'tree open NAME', describe: 'Open', completes: [['fix', 'other']] };
  const tree = { usage: 'tree', describe: 'Trees', subcommands: [open] };
  COMMANDS.push({ ...tree, load: async () => ({ command: tree }) });
  onTestFinished(() => void COMMANDS.pop());
  expect(await answer(['codex-devpod tree '])).toBe('none\nopen\tOpen\n');
  expect(await answer(['codex-devpod -y tree open f'])).toBe('none\nfix\t\n');
  expect(await answer(['codex-devpod tree open fix '])).toBe('none\n');
  expect(await answer(['codex-devpod tree --s'])).toBe('none\n');
  expect(await answer(['codex-devpod -- --sa'])).toBe('files\n');
  expect(await splitCommandLine(['tree', 'open', 'open'])).toMatchObject({ command: open, operands: ['open'] });
  expect(helpText(tree)).toContain('tree open NAME');
});

it('reads back any quoted words', () => {
  const lists = fc.array(fc.string({ unit: 'grapheme-ascii' }), { minLength: 1 });
  fc.assert(
    fc.property(lists, (words) => void expect(wordsOf(quoteCommand(words))).toEqual(words)),
    { seed: 1 },
  );
  expect(wordsOf(String.raw`a my\ app "half \"open`)).toEqual(['a', 'my app', 'half "open']);
});
