import { CONTAINER_IMAGE, CPUS, GPUS, IMAGE_NAME, NETWORK, SIZE } from './forms.ts';
import { parseCredential, parseRule, RULE_EXAMPLE } from './host-rules.ts';
import { choice, count, flag, list, type Option, text, type Values } from './option.ts';

// Parsing, help, completion, the reference, and what runs and conversations remember all come from this table.

const FORWARDS = ['gh', 'ssh', 'ssh-agent', 'ngrok', 'env-files'];
const DAY_MS = 24 * 3_600_000;
/** A word with no slash is looked up on PATH. */
const PROGRAM = { path: 'trusted', names: /^[^/]*$/ } as const;
/** The value may be a URL or a name, so only a leading `~/` marks a path. */
const SOURCE = { path: 'plain', names: /^(?!~(\/|$))/, completes: 'folders' } as const;

const WORKSPACE = {
  // `lib/cli/command.ts` adds the addresses and the names that the runtimes declare.
  workspace: text('WORKSPACE', 'A folder', { ...SOURCE, alias: 'w', completes: 'workspaces' }),
  worktree: text('NAME', 'Work in this worktree of the repository, making it if need be', { completes: 'worktrees' }),
  runtime: text('NAME', 'What runs the workspace'),
  config: text('FILE', 'Which devcontainer.json', { path: 'plain' }),
  workdir: text('DIR', 'Directory in the workspace'),
  user: text('NAME', 'User in the workspace'),
  git: choice('MODE', "The container's git directory: its own, or this machine's", ['own', 'shared']),
};

const ACCESS = {
  sandbox: choice('MODE', "Codex's sandbox there", ['read-only', 'workspace-write', 'danger-full-access'], {
    resume: 'repeats',
  }),
  port: list('PORT', 'Reach a port of the workspace on loopback: HOST[:CONTAINER]', { alias: 'p', run: 'refuses' }),
  forward: list('WHAT', `Let something of the host in: ${FORWARDS.join(', ')}, env:NAME`, {
    completes: FORWARDS,
    grantsPower: true,
  }),
  'ask-again': flag('Ask again about the host variables and ports that you refused', { run: 'forgets' }),
};

const RULE: Option['form'] = [{ test: (text) => parseRule(text) !== undefined }, RULE_EXAMPLE];

const GATE = {
  'allow-host': list('HOST[:PORT]', 'Let the workspace reach this host; implies --network gate', {
    form: RULE,
    grantsPower: true,
  }),
  'deny-host': list('HOST[:PORT]', 'Keep the workspace from this host, whatever else allows it', { form: RULE }),
  registries: flag("Let it read from its package managers' registries; on unless set to false"),
  credential: list('WHAT', 'Have the gate add a credential: github, or NAME@HOST; implies --network gate', {
    completes: ['github'],
    form: [
      { test: (text) => /^\s*github\s*$/i.test(text) || parseCredential(text) !== undefined },
      'github, or a variable and a host, such as NPM_TOKEN@npm.example.com',
    ],
    grantsPower: true,
  }),
  'allow-push': list('BRANCH', 'Let --credential github push to this branch too', { grantsPower: true }),
  'gate-image': text('IMAGE', "An image with Perl for the gate's sidecar; default the workspace's, if it has Perl", {
    form: [IMAGE_NAME, 'an image, such as debian:13'],
  }),
};

const MODEL = {
  model: text('NAME', 'The model to use'),
  oss: flag('Use a local model, from Ollama or LM Studio; needs no login'),
  'oss-server-url': text('URL', 'The address of that server, or of any with the Responses API; implies --oss'),
  remory: text('URL', 'Use the Remory service at this address; needs no login'),
  fixture: text('FILE', 'Replay a scripted model; needs no login', { path: 'plain', resume: 'repeats' }),
};

const TOOLS = {
  tools: list('PACKS', 'Tool packs to give Codex, with commas between; all, or none', {
    completes: 'packs',
    resume: 'remembers',
    grantsPower: true,
  }),
  'allow-tool': list('TOOLS', 'Let these tools send or delete without asking', {
    resume: 'repeats',
    grantsPower: true,
  }),
  'mcp-config': list('FILE', 'More MCP servers: a file of mcpServers JSON, or of Codex TOML', {
    path: 'personal',
    resume: 'remembers',
    grantsPower: true,
  }),
  'mcp-scripts': flag("Run the scripts in the config folder's mcp/ as MCP servers; on unless set to false", {
    resume: 'remembers',
  }),
  // A run keeps the packs that this adds.
  'research-tools': flag('Add the packs serper, docling and mineru', { resume: 'remembers', run: 'forgets' }),
  'tools-venv': text('DIR', 'The Python environment that has Docling and MinerU', {
    path: 'trusted',
    resume: 'remembers',
  }),
};

const CODEX = {
  version: text('VERSION', 'Codex in the workspace: host, latest or X.Y.Z. Alone, or as -V: our version', {
    completes: ['host', 'latest'],
  }),
  sync: choice('WHEN', 'When to update Codex there', ['auto', 'always', 'never']),
  'remote-codex': text('PATH', 'Use this Codex in the workspace as it is'),
  'remote-dir': text('DIR', 'Where to install Codex in the workspace'),
  codex: text('PATH', 'Codex executable on the host', PROGRAM),
  'codex-home': text('DIR', 'Codex home on the host', { path: 'trusted', resume: 'repeats' }),
  'codex-arg': list('ARG', 'One more argument for Codex, as after --'),
};

// A container's label holds a digest of these in this order, so a new one goes at the end.
const CONTAINER = {
  image: text('IMAGE', "The container's image: default, desktop or any other", {
    completes: ['default', 'desktop'],
    form: CONTAINER_IMAGE,
  }),
  'base-image': text('IMAGE', 'What our images are built on', { form: [IMAGE_NAME, 'an image, such as debian:13'] }),
  network: text('NAME', 'gate, none, or a network of the engine', {
    completes: ['gate', 'none', 'default'],
    form: NETWORK,
  }),
  cpus: text('N', 'How many CPUs', { form: CPUS }),
  memory: text('SIZE', 'Memory limit, such as 8g', { form: SIZE }),
  'pids-limit': text('N', 'Most processes and threads', { form: [/^[1-9]\d{0,6}$/, 'a whole number, such as 4096'] }),
  'tmp-size': text('SIZE', 'Size of /tmp', { form: SIZE }),
  'shm-size': text('SIZE', 'Size of shared memory', { form: SIZE }),
  seccomp: text('FILE', 'A seccomp profile in place of ours', {
    path: 'trusted',
    names: /^default$/,
    form: [/./, 'a file'],
  }),
  gpus: text('GPUS', 'Which GPUs: all, or devices such as 0,1', { completes: ['all'], form: GPUS }),
  platform: text('NAME', "The container's platform", {
    completes: ['linux/amd64', 'linux/arm64'],
    form: [/^linux\/\w+(\/\w+)?$/, 'a platform, such as linux/amd64'],
  }),
  rosetta: flag("Run x86-64 programs on Apple's runtime"),
  'dns-search': list('DOMAIN', 'A DNS search domain', { form: [/^\w[\w.-]*$/, 'a domain, such as example.internal'] }),
  remember: flag('Keep a looser --network, --seccomp or --gpus for later runs'),
};

const REMORY = {
  'model-path': text('DIR', "A folder with the model's tokenizer, in place of a download", { path: 'personal' }),
  'online-training': flag("Give this session's compactions to the trainer"),
  'training-gpus': text('GPUS', 'The GPUs to train on, such as 2,3', { run: 'refuses' }),
  'train-python': text('PATH', "The Python that has Remory's trainer", { ...PROGRAM, run: 'refuses' }),
};

const TRANSCRIPTION = {
  'transcription-service-url': text('URL', "Use another machine's worker"),
  'transcription-plain-http': flag('Allow that address to be unencrypted'),
  'transcription-runtime': choice('NAME', 'What runs our worker', ['auto', 'docker', 'podman', 'local']),
  'transcription-model': text('NAME', 'A Whisper model such as small, or a ggml file', {
    path: 'plain',
    names: /^[^/]*(?<!\.bin)$/i,
  }),
  'transcription-gpus': text('GPUS', 'Which GPUs: all, none, or devices such as 0,1', {
    completes: ['all', 'none'],
    form: [GPUS[0], 'all, none, or devices such as 0,1'],
  }),
  'transcription-base-image': text('IMAGE', "What the worker's image is built on", {
    form: [IMAGE_NAME, 'the name of an image'],
  }),
  'transcription-port': count("The worker's port; default 8765, and 0 for a free one", [0, 65_535], {
    placeholder: 'PORT',
  }),
  'transcription-idle-minutes': text('N', 'When a worker started on demand stops; default 15'),
};

const GATEWAY = {
  'gateway-host': text('ADDRESS', 'Address to listen on; default 127.0.0.1'),
  'gateway-port': count('Port to listen on; default 4000, and 0 for a free one', [0, 65_535], { placeholder: 'PORT' }),
  'gateway-default-model': text('NAME', 'The model for requests that name none; a typed --model comes first'),
  'gateway-timeout-ms': count('The limit of a request that names none; default 120000', [1, DAY_MS]),
  'gateway-max-timeout-ms': count('The most that a request may ask for; default an hour', [1, DAY_MS]),
  'gateway-max-requests': count('How many requests may be running or waiting; default 128', [1, 10_000]),
  'gateway-allowed-hosts': list('NAMES', 'More names by which the gateway is reached'),
  'gateway-allowed-origins': list('ORIGINS', 'Web pages that may call it, such as http://localhost:3000'),
  'gateway-extra-args': text('ARGS', "Codex's options, split at spaces"),
};

const GENERAL = {
  service: flag('Work in the background service; on unless CI is set. --no-service works inside the command'),
  notify: flag('Tell the desktop of a turn that ends or needs you unattended; on unless set to false', {
    run: 'refuses',
  }),
  parallel: count('How many runs at once; default 4, or 50 tasks on a cluster', [1, 256]),
  'pod-registry': text('REPOSITORY', "Where a task's image is pushed for Kubernetes, if it has to be built", {
    form: [
      /^[a-z\d][a-z\d.-]*(:\d+)?(\/[a-z\d][a-z\d._-]*)+$/,
      'a repository with no tag, such as registry.example.com/team/agents',
    ],
  }),
  'pod-template': text('FILE', "A Pod in YAML or JSON, which is merged into each task's", {
    path: 'trusted',
    completes: 'files',
  }),
  'harness-source': text('SOURCE', 'The template that `harness` imports by default', SOURCE),
  'update-source': text('SOURCE', 'Where updates come from: checkout, git URL, feed or github:OWNER/REPO', {
    path: 'trusted',
    names: /^[^/:]+:/,
    completes: 'folders',
  }),
  'update-check': flag('Look for updates once a day; on unless set to false'),
  yes: flag('Accept the questions; never lowers isolation', { alias: 'y' }),
};

/** By the title that each group has in the help. A command takes whole groups where it can. */
const GROUPS = {
  Workspace: WORKSPACE,
  Access: ACCESS,
  'Network gate': GATE,
  Model: MODEL,
  Tool: TOOLS,
  Codex: CODEX,
  'Managed container': CONTAINER,
  Remory: REMORY,
  Transcription: TRANSCRIPTION,
  Gateway: GATEWAY,
  General: GENERAL,
};

type Group = keyof typeof GROUPS;
type AllOf<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

export type Settings = Values<AllOf<(typeof GROUPS)[Group]>>;
export type SettingName = keyof Settings;
/** How a managed container is made, as the user wrote it. */
export type ContainerSettings = Values<typeof CONTAINER>;

export const SETTINGS = Object.assign({}, ...Object.values(GROUPS)) as Record<SettingName, Option>;
export const GROUP_TITLES = Object.keys(GROUPS) as Group[];

export function settingsIn(...groups: Group[]): SettingName[] {
  return groups.flatMap((group) => Object.keys(GROUPS[group]) as SettingName[]);
}

export function settingsWhere(isWanted: (option: Option) => unknown): SettingName[] {
  return settingsIn(...GROUP_TITLES).filter((name) => isWanted(SETTINGS[name]));
}

/** The named settings that have a value, in the order of `names`. */
export function pickSettings(settings: Settings, names: SettingName[]): Settings {
  return Object.fromEntries(names.flatMap((name) => (settings[name] === undefined ? [] : [[name, settings[name]]])));
}
