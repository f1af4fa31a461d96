import { existsSync, readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import sshKeysScript from '../../remote-scripts/ssh-keys.sh';
import { readText } from '../system/files.ts';
import { homeFolder } from '../system/paths.ts';
import { quote } from '../system/quote.ts';
import { cannotForward, type Forwarded } from './forwarded.ts';

const LARGEST_KEY_BYTES = 64 * 1024;
const PRIVATE_KEY = /^-----BEGIN [A-Z ]*PRIVATE KEY-----/;
/** The settings that say where a host is and who we are there. The others name programs and files of this machine. */
const PORTABLE_SETTING = /^(host|hostname|hostkeyalias|user|port|identitiesonly|proxyjump)$/;

/** Copies of the keys in `~/.ssh`, with its known hosts and aliases. */
export function sshKeys(): Forwarded {
  const folder = path.join(homeFolder(), '.ssh');
  const read = (name: string): string => readText(path.join(folder, name)) ?? '';
  const keys = (existsSync(folder) ? readdirSync(folder) : []).filter((name) => {
    const stats = statSync(path.join(folder, name), { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= LARGEST_KEY_BYTES && PRIVATE_KEY.test(read(name));
  });
  if (keys.length === 0) throw cannotForward('ssh', `${folder} has no private key`, 'Try --forward ssh-agent');
  const files = keys.flatMap((key) => [key, `${key}.pub`, `${key}-cert.pub`]).filter(read);
  const write = (name: string, word: string): string => `printf %s ${word} >"$session"/ssh/${quote(name)}`;
  const setUp = [
    '(umask 077 && mkdir -p "$session/ssh/keys" && umask 377',
    ...files.map((name) => write(`keys/${name}`, quote(read(name)))),
    write('known_hosts', quote(read('known_hosts'))),
    write('hosts', hostsWord(read('config'), keys)),
    ')',
    sshKeysScript,
  ];
  return { name: `your SSH keys (${keys.join(', ')})`, setUp: setUp.join('\n') };
}

/** One shell word for the portable part of an SSH config, in which keys are named by their copies. */
function hostsWord(config: string, keys: string[]): string {
  const words = config.split(/\r?\n/).map((line) => {
    const [, keyword = '', value = ''] = /^\s*(\w+)[\s=]+(.*)$/.exec(line) ?? [];
    const setting = keyword.toLowerCase();
    const key = path.basename(value.trim().replaceAll('"', ''));
    if (setting === 'match') return quote('Host !*\n');
    if (setting === 'identityfile' && keys.includes(key))
      return `'IdentityFile "'"$session"${quote(`/ssh/keys/${key}"\n`)}`;
    return PORTABLE_SETTING.test(setting) ? quote(`${line}\n`) : '';
  });
  return words.join('') || "''";
}
