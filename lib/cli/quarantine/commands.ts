import { type Command, type Definition, lazily } from '../command.ts';

const LIST: Command = {
  usage: 'quarantine list',
  describe: 'List what is switched off, and where the copies are',
  options: ['json'],
  run: lazily(() => import('./quarantine.ts'), 'list'),
};

export const command: Definition = {
  ...LIST,
  subcommands: [
    LIST,
    {
      usage: 'quarantine restore ID',
      describe: 'Put it back, and accept it from now on',
      mostOperands: 1,
      run: lazily(() => import('./quarantine.ts'), 'restore'),
    },
    {
      usage: 'quarantine discard ID',
      describe: 'Delete the copy',
      mostOperands: 1,
      run: lazily(() => import('./quarantine.ts'), 'discard'),
    },
  ],
};
