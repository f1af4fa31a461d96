import { type Command, type Definition, lazily } from '../command.ts';

const LIST: Command = {
  usage: 'inbox list',
  describe: 'List what is open; on a terminal, also answer each question',
  options: ['json', 'all', 'limit'],
  run: lazily(() => import('./inbox.ts'), 'list'),
};

export const command: Definition = {
  ...LIST,
  subcommands: [
    LIST,
    {
      usage: 'inbox show ID',
      describe: 'Show a message or report in full',
      options: ['json'],
      mostOperands: 1,
      run: lazily(() => import('./inbox.ts'), 'show'),
    },
    {
      usage: 'inbox reply ID [TEXT]',
      describe: 'Answer it; - reads the text from stdin',
      readsRest: true,
      mostOperands: Infinity,
      run: lazily(() => import('./inbox.ts'), 'reply'),
    },
    {
      usage: 'inbox dismiss ID...|reports|all',
      describe: 'Close these without a reply',
      mostOperands: Infinity,
      completes: [['reports', 'all']],
      run: lazily(() => import('./inbox.ts'), 'dismiss'),
    },
  ],
};
