import fc from 'fast-check';
import { randomBytes } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describe, expect } from 'vitest';
import { LOADER, runScript, startScript } from '../../lib/link/link.ts';
import { localLink } from '../../lib/link/local-link.ts';
import { findOnPath, start } from '../../lib/system/processes.ts';
import { quoteCommand } from '../../lib/system/quote.ts';
import { makeHost } from '../support/host.ts';
import { manyTexts, POSIX_SHELLS, printed, printVariables, RUNS, testWith } from '../system/shells.ts';

function linkWhereShIs(shell, extraEnv = {}) {
  const host = makeHost(extraEnv);
  symlinkSync(findOnPath(shell), path.join(host.bin, 'sh'));
  return localLink(host.env);
}

async function expectAnyTextToSurvive(link, runs = RUNS) {
  const survives = async (texts) => {
    const { stdout, ...rest } = await runScript(link, printVariables(texts));
    expect({ texts: printed(stdout), ...rest }).toEqual({ texts, status: 0, stderr: '' });
  };
  await fc.assert(fc.asyncProperty(manyTexts, survives), runs);
}

async function expectStdinToStayWhole(link) {
  const bytes = randomBytes(200_000);
  const running = await startScript(link, { text: 'cat\nexit 7' });
  running.stdin.end(bytes);
  expect((await buffer(running.stdout)).equals(bytes)).toBe(true);
  expect(await running.exited).toBe(7);
}

describe.each(POSIX_SHELLS)('where sh is %s', (shell) => {
  testWith(shell).each(['C', 'C.UTF-8'])('any text survives as a variable in the %s locale', (LANG) =>
    expectAnyTextToSurvive(linkWhereShIs(shell, { LANG })),
  );

  testWith(shell)('the script gets all the rest of stdin, and sets the status', () =>
    expectStdinToStayWhole(linkWhereShIs(shell)),
  );

  testWith(shell)('a value may be longer than any one argument can be', async () => {
    const value = 'é\n'.repeat(50_000);
    const { stdout } = await runScript(linkWhereShIs(shell), printVariables([value]));
    expect(printed(stdout)).toEqual([value]);
  });

  testWith(shell)('variables stay out of the environment of what the script starts', async () => {
    const { stdout } = await runScript(linkWhereShIs(shell), { text: 'env', variables: { secret: 'made-up' } });
    expect(stdout).toContain('PATH=');
    expect(stdout).not.toContain('made-up');
  });

  testWith(shell)('a script that arrives cut short does not run', async () => {
    const running = await linkWhereShIs(shell).startLoader();
    running.stdin.end('echo half');
    expect(String(await buffer(running.stdout))).toBe('');
    expect(await running.exited).not.toBe(0);
  });
});

describe.each(['fish', 'zsh', 'bash'])('behind the login shell %s', (shell) => {
  // What sshd does with a command.
  function linkThroughLogin() {
    const { env } = makeHost();
    return { startLoader: async () => start(shell, ['-c', quoteCommand(LOADER)], { env }), close: async () => {} };
  }

  testWith(shell)('any text survives as a variable', () =>
    expectAnyTextToSurvive(linkThroughLogin(), { ...RUNS, numRuns: 10 }),
  );

  testWith(shell)('the script gets all the rest of stdin, and sets the status', () =>
    expectStdinToStayWhole(linkThroughLogin()),
  );
});
