import { existsSync } from 'node:fs';
import { caller } from '../../system/caller.ts';
import { digestOf } from '../../system/digest.ts';
import { Failure, messageOf } from '../../system/errors.ts';
import { readText, writeAtomically } from '../../system/files.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { parseObject } from '../../system/fields.ts';
import { homeFolder, hostPath, statePath } from '../../system/paths.ts';
import { commandLine, DEVPOD, type PodTool } from './tools.ts';
import path from 'node:path';

const FORMAT_VERSION = 1;

/** No flag turns these off, and each one hands something of the host's to the container. */
const NO_FORWARDING = {
  GPG_AGENT_FORWARDING: { value: 'false' },
  GIT_SSH_SIGNATURE_FORWARDING: { value: 'false' },
  SSH_ADD_PRIVATE_KEYS: { value: 'false' },
  SSH_AGENT_FORWARDING: { value: 'false' },
  SSH_INJECT_DOCKER_CREDENTIALS: { value: 'false' },
  SSH_INJECT_GIT_CREDENTIALS: { value: 'false' },
  // DevPod clones dotfiles over a connection of its own, which forwards credentials.
  DOTFILES_URL: { value: '' },
};

type Options = Record<string, { value?: string } | undefined>;

interface Context {
  defaultProvider?: string;
  options?: Options;
  providers?: Record<string, { options?: Options } | undefined>;
}

interface Config {
  defaultContext?: string;
  contexts?: Record<string, Context | undefined>;
}

/** Our copy of the config, in DevPod's format, with a digest of what the copy was made from. */
interface PrivateCopy extends Config {
  defaultContext: string;
  codexDevpod: { version: number; madeFrom: string };
}

export interface DevpodSettings {
  tool: PodTool;
  /** The config that every `devpod` of ours reads: the user's, with all forwarding off. Theirs is never changed. */
  configFile: string;
  /** Where DevPod keeps the workspaces and providers of the current context. */
  contextFolder: string;
  context: string;
  defaultProvider: string | undefined;
}

export async function devpodSettings(tool = DEVPOD): Promise<DevpodSettings> {
  const home = homeOf(tool);
  const original = hostPath(caller().env[`${tool.variablePrefix}CONFIG`] || path.join(home, 'config.yaml'));
  const text = readText(original) ?? '';
  const { DOCKER_HOST } = caller().env;
  const overrides = {
    ...NO_FORWARDING,
    ...Object.fromEntries(tool.optionsOff.map((name) => [name, { value: 'false' }])),
  };
  const madeFrom = digestOf([FORMAT_VERSION, overrides, text, DOCKER_HOST]);
  const configFile = statePath(tool.name, `config-${digestOf([original, DOCKER_HOST])}.json`);

  let copy = parseObject<PrivateCopy>(ifPossible(() => readText(configFile)));
  if (copy?.codexDevpod?.madeFrom !== madeFrom) {
    const config = withoutForwarding(await parseConfig(tool, original, text), overrides, DOCKER_HOST);
    copy = { ...config, codexDevpod: { version: FORMAT_VERSION, madeFrom } };
    // JSON is YAML too, and a warm start reads it without a parser to load.
    writeAtomically(configFile, JSON.stringify(copy));
  }
  const context = copy.defaultContext;
  const { defaultProvider } = copy.contexts?.[context] ?? {};
  return { tool, configFile, context, contextFolder: path.join(home, 'contexts', context), defaultProvider };
}

function homeOf({ name, variablePrefix, alwaysMovesHome }: PodTool): string {
  const moved = caller().env[`${variablePrefix}HOME`];
  const isUsed = moved && (alwaysMovesHome || existsSync(hostPath(moved, 'config.yaml')));
  return hostPath(isUsed ? moved : path.join(homeFolder(), `.${name}`));
}

function withoutForwarding(
  config: Config,
  overrides: Options,
  dockerHost: string | undefined,
): Omit<PrivateCopy, 'codexDevpod'> {
  const defaultContext = config.defaultContext || 'default';
  const context = { ...config.contexts?.[defaultContext] };
  context.options = { ...context.options, ...overrides };
  // With this option empty, `up` and `ssh` follow the variable but `status` asks the default engine.
  for (const provider of Object.values(context.providers ?? {})) {
    const option = provider?.options?.DOCKER_HOST;
    if (option) option.value ||= dockerHost;
  }
  return { ...config, defaultContext, contexts: { [defaultContext]: context } };
}

async function parseConfig(tool: PodTool, file: string, text: string): Promise<Config> {
  const { parse } = await import('yaml');
  try {
    return { ...(parse(text, { prettyErrors: false }) as Config | null) };
  } catch (cause) {
    const fix = `Repair it, until \`${commandLine(tool, 'list')}\` works.`;
    throw new Failure('devpod-config', `${file} is not valid YAML: ${messageOf(cause)}`, { fix, cause });
  }
}
