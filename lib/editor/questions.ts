import { Failure } from '../system/errors.ts';
import { printable } from '../system/printable.ts';
import type { User } from '../system/user.ts';

/** Puts a question to the editor's user, and gives MCP's name for their answer: accept, decline or cancel. */
export type Ask = (message: string) => Promise<unknown>;

/** Puts the questions of a workspace's opening to the editor. Each becomes yes or no, which any editor can show. */
export function askingThrough(ask: Ask, { note, warn }: User): Partial<User> {
  // A question refers to what was said just before it.
  const said: string[] = [];
  const confirm = async (question: string): Promise<boolean> => {
    const answer = await ask(printable([...said.splice(0), question].join('\n')));
    if (answer === 'accept' || answer === 'decline') return answer === 'accept';
    throw unanswered();
  };
  return {
    note: (message) => (said.push(message), note(message)),
    warn: (message) => (said.push(message), warn(message)),
    confirm,
    async choose(question, choices) {
      const context = [...said.splice(0), question].join('\n');
      for (const { value, label, hint } of choices)
        if (await confirm(`${context}\n${label}${hint ? ` (${hint})` : ''}?`)) return value;
      throw unanswered();
    },
    askText(question) {
      const fix = 'Run `codex-devpod` once in a terminal there, or sign in with a key.';
      return Promise.reject(new Failure('no-terminal', `An editor cannot answer this: ${question}`, { fix }));
    },
  };
}

function unanswered(): Failure {
  return new Failure('not-confirmed', 'The workspace was not opened, since a question about it got no yes.', {
    fix: 'Send your message again to be asked again, or run `codex-devpod` once in a terminal in that folder.',
  });
}
