// Stands in for the DevPod CLI with its Docker provider: the same flags, files and leaks, on a real container.
import { parse as parseJsonc } from 'jsonc-parser';
import { execFileSync, spawn } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Duplex } from 'node:stream';
import { parseArgs } from 'node:util';
import { parse as parseYaml } from 'yaml';

// The first argument says whether it is DevPod or Devsy. Each tool refuses the other's verbs and flags.
const [tool, ...args] = process.argv.slice(2);
const isDevsy = tool === 'devsy';
const OWN_FLAGS = isDevsy ? ['result-format', 'ide-launch'] : ['output', 'open-ide'];
const VALUE_FLAGS = ['id', 'ide', 'devcontainer-path', 'user', 'workdir', 'log-output', 'provider', ...OWN_FLAGS];
// These take a value only after `=`.
const SWITCHES = ['configure-ssh', 'start-services', 'agent-forwarding', 'gpg-agent-forwarding'];

const home = (!isDevsy && process.env.DEVPOD_HOME) || path.join(process.env.HOME, `.${tool}`);
const { contexts, defaultContext } = parseYaml(
  readFileSync(process.env[`${tool.toUpperCase()}_CONFIG`] ?? `${home}/config.yaml`, 'utf8'),
);
const contextOptions = Object.entries(contexts[defaultContext].options ?? {}).map(([name, { value }]) => [name, value]);
const call = { args, env: process.env, options: Object.fromEntries(contextOptions) };
appendFileSync(`${home}/calls.jsonl`, `${JSON.stringify(call)}\n`);

const { values: flags, positionals } = parseArgs({
  args,
  allowPositionals: true,
  options: {
    stdio: { type: 'boolean' },
    recreate: { type: 'boolean' },
    ...Object.fromEntries([...VALUE_FLAGS, ...SWITCHES].map((name) => [name, { type: 'string' }])),
  },
});
if (isDevsy && positionals.shift() !== 'workspace') throw new Error('unknown command');
const [command, subject] = positionals;
const id = flags.id ?? path.basename(subject).toLowerCase();
const folder = path.join(home, 'contexts', defaultContext, 'workspaces', id);
const uid = `${defaultContext}-${id}`;
const labels = [`devpod-stand-in=${home}`, `dev.containers.id=${uid}`];

const docker = (words, input) => execFileSync('docker', words, { input, encoding: 'utf8', stdio: 'pipe' }).trim();
const read = (name) => JSON.parse(readFileSync(path.join(folder, name), 'utf8'));
const save = (name, content) => writeFileSync(path.join(folder, name), JSON.stringify(content));

try {
  if (command === 'up' && subject && !existsSync(folder)) create();
  if (!existsSync(folder)) throw new Error(`workspace ${id} doesn't exist`);
  await { up, ssh, status, stop, delete: remove }[command]();
} catch (error) {
  console.error(error.stderr || error.message);
  process.exit(1);
}

function create() {
  mkdirSync(folder, { recursive: true });
  const source = { localFolder: path.resolve(subject) };
  const devContainerPath = flags['devcontainer-path'];
  const provider = {
    name: flags.provider ?? contexts[defaultContext].defaultProvider,
    options: { DOCKER_PATH: { value: 'docker' } },
  };
  save('workspace.json', { id, uid, provider, source, devContainerPath, context: defaultContext });
}

function up() {
  console.log('Creating devcontainer...');
  if (flags.recreate) docker(['rm', '--force', findContainer().container]);
  save('workspace_result.json', startContainer());
  if (flags.ide) save('workspace.json', { ...read('workspace.json'), ide: { name: flags.ide } });
  if (flags['configure-ssh'] === 'false') return;
  mkdirSync(`${process.env.HOME}/.ssh`, { recursive: true });
  appendFileSync(`${process.env.HOME}/.ssh/config`, `Host ${id}.devpod\n  ForwardAgent yes\n`);
}

function status() {
  const { container, isRunning } = findContainer();
  console.log(JSON.stringify({ id, state: isRunning ? 'Running' : container ? 'Stopped' : 'NotFound' }));
}

function remove() {
  const { container } = findContainer();
  if (container) docker(['rm', '--force', container]);
  rmSync(folder, { recursive: true });
}

function stop() {
  if (!findContainer().isRunning) throw new Error("cannot stop workspace because it is 'Stopped'");
  docker(['stop', '--time', '0', findContainer().container]);
}

function findContainer() {
  const filters = labels.flatMap((label) => ['--filter', `label=${label}`]);
  const [container, state] = docker(['ps', '-a', '--no-trunc', '--format', '{{.ID}} {{.State}}', ...filters]).split(
    ' ',
  );
  return { container, isRunning: state === 'running' };
}

function readConfig() {
  const { source, devContainerPath } = read('workspace.json');
  const candidates = devContainerPath ? [devContainerPath] : ['.devcontainer/devcontainer.json', '.devcontainer.json'];
  const file = candidates.map((relative) => path.join(source.localFolder, relative)).find(existsSync);
  const text = readFileSync(file, 'utf8').replaceAll(/\$\{localEnv:(\w+)\}/g, (_, name) => process.env[name] ?? '');
  // DevPod takes this variable from `workspaceMount`, even where `workspaceFolder` is set.
  const target = /target=([^,]*)/.exec(parseJsonc(text).workspaceMount ?? '')?.[1];
  const config = parseJsonc(target ? text.replaceAll('${containerWorkspaceFolder}', target) : text);
  return { localFolder: source.localFolder, config };
}

function startContainer() {
  const { localFolder, config } = readConfig();
  const directory = config.workspaceFolder ?? `/workspaces/${id}`;
  if (config.initializeCommand) execFileSync('sh', ['-c', config.initializeCommand], { cwd: localFolder });
  const options = [
    ...labels.flatMap((label) => ['--label', label]),
    ...(config.workspaceMount ? ['--mount', config.workspaceMount] : ['--volume', `${localFolder}:${directory}`]),
    ...Object.entries(config.containerEnv ?? {}).flatMap(([name, value]) => ['--env', `${name}=${value}`]),
  ];
  const container =
    findContainer().container ||
    docker(['create', '--init', ...options, ...(config.runArgs ?? []), config.image, 'sleep', '3600']);
  docker(['start', container]);
  const metadata = docker(['inspect', '--format', '{{index .Config.Labels "devcontainer.metadata"}}', container]);
  const result = {
    MergedConfig: Object.assign({}, ...JSON.parse(metadata || '[]'), config),
    SubstitutionContext: { LocalWorkspaceFolder: localFolder, ContainerWorkspaceFolder: directory, Env: process.env },
    ContainerDetails: { ID: container },
  };
  const setUp = `mkdir -p /var/run/${tool} && cat >/var/run/${tool}/result.json && { [ ! -e "$2" ] || chown -R "$1" "$2"; }`;
  const owner = config.remoteUser ?? 'root';
  docker(['exec', '-i', container, 'sh', '-c', setUp, 'sh', owner, directory], JSON.stringify(result));
  save('remote-env.json', config.remoteEnv ?? {});
  return result;
}

/** Starts a stopped container and recreates a removed one, without saving the result on the host. */
async function ssh() {
  save('workspace.json', { ...read('workspace.json'), lastUsed: new Date().toISOString() });
  const found = findContainer();
  const container = found.isRunning ? found.container : startContainer().ContainerDetails.ID;
  const variables = Object.entries(read('remote-env.json')).flatMap(([name, value]) => ['--env', `${name}=${value}`]);
  const exec = [
    'exec',
    '-i',
    '--user',
    flags.user ?? 'root',
    '--workdir',
    flags.workdir ?? '/',
    ...variables,
    container,
  ];
  // The real server lives in the container, and ends with it.
  spawn('docker', ['exec', '-i', container, 'cat'], { stdio: ['pipe', 'ignore', 'ignore'] }).on('exit', () =>
    process.exit(1),
  );

  const { default: ssh2 } = await import('ssh2');
  const server = new ssh2.Server({ hostKeys: [ssh2.utils.generateKeyPairSync('ed25519').private] }, (client) => {
    client.on('authentication', (attempt) => attempt.accept());
    for (const event of ['close', 'error']) client.on(event, () => process.exit(0));
    client.on('session', (acceptSession) => {
      const session = acceptSession();
      let serve = serveCommand;
      session.on('pty', (accept) => {
        serve = (channel, words) => serveOnTerminal(session, channel, words);
        accept?.();
      });
      session.on('exec', (accept, _reject, request) => serve(accept(), [...exec, 'sh', '-c', request.command]));
    });
  });
  server.injectSocket(Duplex.from({ readable: process.stdin, writable: process.stdout }));
  process.stdin.on('end', () => process.exit(0));
}

/** `script` lends the terminal that `docker exec -t` needs, and resizing that one resizes the container's. */
function serveOnTerminal(session, channel, [exec, ...words]) {
  const nameFile = path.join(folder, 'terminal');
  const line = ['docker', exec, '-t', ...words].map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
  session.on('window-change', (_accept, _reject, { rows, cols }) =>
    execFileSync('stty', ['-F', readFileSync(nameFile, 'utf8').trim(), 'rows', rows, 'cols', cols]),
  );
  serveCommand(channel, ['-qec', `tty >'${nameFile}'; exec ${line}`, '/dev/null'], 'script');
}

function serveCommand(channel, words, program = 'docker') {
  const child = spawn(program, words);
  channel.pipe(child.stdin).on('error', () => channel.resume());
  child.stdout.pipe(channel, { end: false });
  child.stderr.pipe(channel.stderr, { end: false });
  child.on('close', (code) => {
    channel.exit(code);
    channel.end();
  });
}
