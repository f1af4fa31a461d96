import { parse } from 'ini';
import type { Resource } from '../http/download.ts';
import { caller } from '../system/caller.ts';
import { Failure } from '../system/errors.ts';
import { readText } from '../system/files.ts';
import { hostPath } from '../system/paths.ts';
import { findOnPath, run } from '../system/processes.ts';
import { readUserText } from '../system/text.ts';

type Settings = Record<string, unknown>;

export interface NpmSettings {
  /** The registry for Codex, and that for a package with no scope. Each ends with a slash. */
  registry: string;
  defaultRegistry: string;
  /** A URL, with the login that npm would send to it. */
  resource(url: string): Resource;
}

/** The user's own npm settings. A project's `.npmrc` has no say in where Codex comes from. */
export async function readNpmSettings(): Promise<NpmSettings> {
  const npm = findOnPath('npm');
  const listed = npm ? await run(npm, ['config', 'list', '--json', '--global'], { cwd: '/' }) : undefined;
  if (listed?.status !== 0) {
    throw new Failure('no-npm', listed ? '`npm config list` fails.' : 'npm is not on PATH.', {
      fix: 'Check that npm works.',
    });
  }
  const shown = JSON.parse(listed.stdout) as Settings;
  // npm hides logins, even within a proxy's URL, so they are read from its own files and variables.
  const settings = { ...shown, ...readNpmrc(shown.globalconfig), ...readNpmrc(shown.userconfig), ...fromEnvironment() };
  const text = (key: string): string | undefined => {
    const value = [settings[key]].flat().filter((item) => typeof item === 'string' && !/^(false|null)$/.test(item));
    return value.join(key === 'ca' ? '\n' : ',').replaceAll(/\$\{(\w+)\??\}/g, variable) || undefined;
  };
  const caFile = text('cafile');
  const connection = {
    proxy: text('https-proxy') ?? text('proxy'),
    noProxy: [text('noproxy'), caller().env.no_proxy ?? caller().env.NO_PROXY].filter(Boolean).join(','),
    connect: {
      // A relative file counts from where npm ran, and never from the project.
      ca: (caFile && readText(hostPath('/', caFile))) ?? text('ca'),
      rejectUnauthorized: shown['strict-ssl'] !== false,
    },
  };
  return {
    registry: (text('@openai:registry') ?? text('registry') ?? '').replace(/\/*$/, '/'),
    defaultRegistry: (text('registry') ?? '').replace(/\/*$/, '/'),
    resource: (url) => ({ ...connection, url, headers: loginFor(url, text) }),
  };
}

function variable(_reference: string, name: string): string {
  return caller().env[name] ?? '';
}

function readNpmrc(file: unknown): Settings {
  return parse((typeof file === 'string' ? readUserText(file) : undefined) ?? '');
}

function fromEnvironment(): Settings {
  return Object.fromEntries(
    Object.entries(caller().env).flatMap(([name, value]) => {
      const key = /^npm_config_(.+)/i.exec(name)?.[1];
      if (!key || !value) return [];
      return [[key.startsWith('//') ? key : key.toLowerCase().replaceAll('_', '-'), value]];
    }),
  );
}

/** npm keys each login by `//host/path`, and takes the longest that the URL starts with. */
function loginFor(url: string, text: (key: string) => string | undefined): Record<string, string> {
  const { host, pathname } = new URL(url);
  for (let scope = `//${host}${pathname}`; scope.length > 2; scope = scope.replace(/([^/]+|\/)$/, '')) {
    const [token, basic, user, password] = ['_authToken', '_auth', 'username', '_password'].map((key) =>
      text(`${scope}:${key}`),
    );
    if (token) return { authorization: `Bearer ${token}` };
    if (basic) return { authorization: `Basic ${basic}` };
    if (user && password) return { authorization: `Basic ${btoa(`${user}:${atob(password)}`)}` };
  }
  return {};
}
