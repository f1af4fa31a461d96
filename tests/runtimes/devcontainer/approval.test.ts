import { symlinkSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { beforeEach, expect, test, vi } from 'vitest';
import { approveProject } from '../../../lib/runtimes/devcontainer/approval.ts';
import { composeProjectName } from '../../../lib/runtimes/devcontainer/compose-name.ts';
import { findProject } from '../../../lib/runtimes/devcontainer/project.ts';
import { shown } from '../../../lib/system/printable.ts';
import { enterHost, openWorkspace, UNATTENDED, YES } from '../../support/devcontainer.ts';
import { describeWithDocker } from '../../support/docker.ts';
import { user, withYes } from '../../support/user.ts';

const { canAsk, confirm } = user;
beforeEach(() => vi.resetAllMocks());

const approve = async (folder, options = UNATTENDED, action = 'start') =>
  withYes(options, async (opening) => approveProject(await findProject(folder), opening, action));
const SECRETS = { ONE: 'made-up-1', TWO: 'made-up-2' };

test('a harmless configuration asks nothing', async () => {
  const host = enterHost(SECRETS);
  canAsk.mockReturnValue(true);
  const folder = host.project({
    build: { dockerfile: 'Dockerfile', context: '..', options: ['--no-cache', '--build-arg', 'A=1'] },
    runArgs: ['--init', '--name', 'x', '-it', '--shm-size=1g', '-e', 'ONE=1', '--network', 'hosting', '-v', 'data:/d'],
    securityOpt: ['no-new-privileges'],
    mounts: ['source=${localWorkspaceFolder}/a,target=/a,type=bind', { type: 'volume', source: 'v', target: '/v' }],
    remoteEnv: { A: '${localEnv:NOT_SET:fallback}', PATH: '${containerEnv:PATH}:/x' },
    customizations: { vscode: { settings: { a: '${env:ONE}' } } },
  });
  expect(await approve(folder)).toEqual({});
  expect(confirm).not.toHaveBeenCalled();
  expect(host.said()).toBe('');
});

test.each([
  [{ initializeCommand: 'make\nsetup' }, String.raw`run on the host: make\u{a}setup`],
  [{ initializeCommand: { a: ['make'] } }, 'run on the host: {"a":["make"]}'],
  [{ privileged: true }, 'run with --privileged'],
  [{ capAdd: ['cap_sys_admin'] }, '--cap-add=SYS_ADMIN'],
  [{ securityOpt: ['seccomp:unconfined'] }, '--security-opt=seccomp=unconfined'],
  [{ runArgs: ['--privileged=true'] }, 'run with --privileged'],
  [{ runArgs: ['--net', 'host'] }, '--network=host'],
  [{ runArgs: ['--pid=container:other'] }, '--pid=container:other'],
  [{ runArgs: ['--device', '/dev/kvm'] }, '--device=/dev/kvm'],
  [{ runArgs: ['--env-host'] }, '--env-host'],
  [{ runArgs: ['-itv', '/srv:/x'] }, '-itv=/srv:/x'],
  [{ runArgs: ['-v/srv:/x:ro'] }, 'mount /srv from the host'],
  [{ runArgs: ['--env-file', '/srv/env'] }, 'read /srv/env'],
  [{ mounts: ['type=bind,src=/srv/docker.sock,dst=/s'] }, 'control of the container engine'],
  [{ mounts: ['Type=bind,"Source=/srv/a,b",target=/x'] }, 'mount /srv/a,b '],
  [{ mounts: [{ type: 'volume', source: 'v', target: '/x,type=bind,src=/srv' }] }, 'mount /srv '],
  [{ mounts: ['type=volume,dst=/x,volume-opt=o=bind,volume-opt=device=/srv'] }, 'device=/srv'],
  [{ mounts: ['type=bind,src=${localEnv:HOME}/.ssh,dst=/x'] }, '/home/.ssh from the host'],
  [{ mounts: ['type=bind,src=${localWorkspaceFolder}/link/new,dst=/x'] }, '/home/new from the host'],
  [{ mounts: ['type=bind,src=${localWorkspaceFolder}/link/../bin,dst=/x'] }, '/bin from the host'],
  [{ workspaceMount: 'type=bind,src=/srv,dst=/x' }, 'mount /srv '],
  [{ build: { dockerfile: 'Dockerfile', context: '/srv' } }, 'read /srv '],
  [{ build: { options: ['--ssh', 'default'] } }, 'build with --ssh=default'],
  [{ containerEnv: { A: '${localEnv:HOME}' } }, 'read the host variable HOME'],
])('an unattended start stops for %j, until it has been allowed once', async (config, item) => {
  const host = enterHost();
  const folder = host.project(config);
  symlinkSync(host.home, path.join(folder, 'link'));
  await expect(approve(folder)).rejects.toMatchObject({
    message: expect.stringContaining(item),
    fix: expect.stringContaining('--yes'),
  });
  await approve(folder, YES);
  await approve(folder);
});

test('the git repository around a project, and a project that holds the home folder, count as outside', async () => {
  const host = enterHost();
  host.write({ 'repo/.git/config': '' });
  await expect(approve(host.project({}, {}, 'repo/app'))).rejects.toThrow(`mount ${host.root}/repo from`);
  await expect(approve(host.project({}, {}, 'home'))).rejects.toThrow(`mount ${host.home} from`);
});

test.each([
  { remoteEnv: { A: '${localEnv:ONE}' } },
  { containerEnv: { A: 'x${env:ONE:fallback}' } },
  { runArgs: ['-e', 'ONE'] },
  { runArgs: ['--env-file', 'names'] },
  { build: { options: ['--build-arg=ONE'] } },
])('unattended, the variable in %j is withheld and named', async (config) => {
  const host = enterHost(SECRETS);
  const folder = host.project(config, { names: 'ONE\r\nTWO=2\r\n' });
  expect(await approve(folder)).toEqual({});
  expect(host.said()).toMatch(/Not passing ONE to my app.*--yes/);
  expect(await approve(folder, YES)).toEqual({ ONE: SECRETS.ONE });
  expect(host.said()).not.toContain(SECRETS.ONE);
});

test('withholding a variable cannot turn a mount into one from outside', async () => {
  const host = enterHost();
  const folder = host.project({ mounts: ['type=bind,src=${localEnv:BASE}/srv,dst=/x'] });
  vi.stubEnv('BASE', folder);
  await expect(approve(folder)).rejects.toThrow('mount /srv from the host');
});

test('asks one question, and again only about what is new or changed', async () => {
  const host = enterHost(SECRETS);
  canAsk.mockReturnValue(true);
  confirm.mockResolvedValue(true);
  const config = { privileged: true, initializeCommand: 'sh ./init.sh', remoteEnv: { A: '${localEnv:ONE}' } };
  const folder = host.project(config, { 'init.sh': 'true' });
  await approve(folder);
  expect(host.said()).toMatch(/ONE[^]*--privileged[^]*init\.sh/);
  expect(await approve(folder)).toEqual({ ONE: SECRETS.ONE });
  expect(confirm).toHaveBeenCalledTimes(1);

  await approve(host.project(config, { 'init.sh': 'false' }));
  await approve(host.project({ ...config, initializeCommand: 'make' }));
  expect(await approve(host.project({ ...config, name: '${env:TWO}' }))).toEqual(SECRETS);
  expect(confirm).toHaveBeenCalledTimes(4);
  expect(host.said().match(/--privileged/g)).toHaveLength(1);
});

test.each([
  ['cd .devcontainer && bash prepare', '.devcontainer/prepare'],
  ['(cd .devcontainer); cd "my tools"; python3 go.py', 'my tools/go.py'],
  [`sh -c "sh 'go.sh'"`, 'go.sh'],
  ['sh "my tools/go.sh"', 'my tools/go.sh'],
  ['"${localWorkspaceFolder}"/go.sh', 'go.sh'],
  [['sh', 'prepare'], 'prepare'],
])('the script in %j is approved by its contents', async (initializeCommand, script) => {
  const host = enterHost();
  await approve(host.project({ initializeCommand }, { [script]: 'true' }), YES);
  const edited = host.project({ initializeCommand }, { [script]: 'false' });
  await expect(approve(edited)).rejects.toThrow(`run the script ${script} on the host`);
});

test.each([
  ['make setup', 'Makefile', {}],
  ['make -C ops', 'ops/GNUmakefile', {}],
  ['make -f rules', 'rules', {}],
  ['make', 'mk/env.mk', { Makefile: 'include mk/*.mk' }],
  ['make', 'ops/go.sh', { Makefile: 'all:\n\t@ops/go.sh' }],
  ['npm run prepare-host', 'package.json', {}],
  [
    'npm start',
    'lib/env.js',
    { 'package.json': { scripts: { start: 'node go.js' } }, 'go.js': "require('./lib/env')" },
  ],
  ['sh ops/go.sh', 'ops/common', { 'ops/go.sh': '. "$(dirname "$0")/common"' }],
  ['python3 go.py', 'tools/env.py', { 'go.py': 'import tools.env' }],
])('%j runs %s, which is approved by its contents', async (initializeCommand, script, files) => {
  const host = enterHost();
  await approve(host.project({ initializeCommand }, { ...files, [script]: 'kept\nold\n', 'notes.txt': '1' }), YES);
  await approve(host.project({ initializeCommand }, { 'notes.txt': '2' }));
  const { message } = await approve(host.project({ initializeCommand }, { [script]: 'kept\nnew\n' })).catch(
    (error) => error,
  );
  expect(message).toMatch(new RegExp(`script ${script} on the host.*\\n.*changed.*\\n +- old\\n +\\+ new$`));
});

test('the lines of a file of settings are never shown', async () => {
  const host = enterHost();
  await approve(host.project({ initializeCommand: 'npm ci' }, { '.npmrc': 'token=made-up-1' }), YES);
  const edited = host.project({ initializeCommand: 'npm ci' }, { '.npmrc': 'token=made-up-2' });
  await expect(approve(edited)).rejects.toThrow(/script \.npmrc on the host \(contents \w+\)$/);
});

test.each([{ appPort: [3000, 4000] }, { appPort: 3000, runArgs: ['-p', '4000'] }])(
  'only a published port that was added later is asked about, in %j',
  async (config) => {
    const host = enterHost();
    await approve(host.project({ appPort: 3000 }));
    await expect(approve(host.project(config))).rejects.toThrow(/asks to:\n +- publish the port 4000 on the host$/);
  },
);

test('"no" goes on without variables, but not with a privilege', async () => {
  const host = enterHost(SECRETS);
  canAsk.mockReturnValue(true);
  confirm.mockResolvedValue(false);
  expect(await approve(host.project({ name: '${env:ONE}' }))).toEqual({});
  await expect(approve(host.project({ privileged: true }), UNATTENDED, 'attach')).rejects.toThrow('did not allow');
});

test('while Codex owns the terminal nothing new is allowed or printed, even with --yes', async () => {
  const host = enterHost(SECRETS);
  expect(await approve(host.project({ name: '${env:ONE}' }), { yes: true, mayStart: false }, 'attach')).toEqual({});
  expect(host.said()).toBe('');
});

test('a start is judged by the file as it is now', async () => {
  const host = enterHost();
  const project = await findProject(host.project({}));
  host.project({ privileged: true });
  await expect(approveProject(project, { ...UNATTENDED }, 'start')).rejects.toThrow('--privileged');
});

test('what a project wrote is shown on one line, with no control character', () => {
  const isPlain = (text) => !/[\p{C}\u2028\u2029]/u.test(shown(text));
  fc.assert(fc.property(fc.string({ unit: 'binary' }), isPlain), { seed: 1 });
});

describeWithDocker('Compose', () => {
  const compose = (host, service, files = {}, top = '') =>
    host.project(
      { dockerComposeFile: 'compose.yaml', service: 'app' },
      { '.devcontainer/compose.yaml': `${top}\nservices:\n  app: {image: a, ${service}}\n`, ...files },
    );

  test('lists the variables that are interpolated or passed through, in included files too', async () => {
    const set = Object.fromEntries([...'ABCDEFGH'].map((name) => [`V${name}`, 'made-up']));
    const files = {
      '.devcontainer/.env': 'X=${VC}\n# $VG',
      '.devcontainer/more.yaml': 'services: {db: {image: b, environment: {VD: , VH: 1}}}',
    };
    const service = 'environment: [VA, "Y=${VB:-$VF}", "Z=$$VG"], volumes: ["..:/w"]';
    const folder = compose(enterHost(set), service, files, 'include: [more.yaml]\nsecrets: {s: {environment: VE}}');
    expect(Object.keys(await approve(folder))).toEqual([]);
    expect(Object.keys(await approve(folder, YES)).sort()).toEqual(['VA', 'VB', 'VC', 'VD', 'VE', 'VF']);
  });

  test('a port that a service has gained is asked about', async () => {
    const host = enterHost();
    await approve(compose(host, 'ports: ["80:80"]'));
    await expect(approve(compose(host, 'ports: ["80:80", "81:81"]'))).rejects.toThrow(
      /asks to:\n.*port 81:81 on the host$/,
    );
  });

  test('lists privileges and mounts as Compose resolves them', async () => {
    const host = enterHost();
    const files = {
      '.devcontainer/.env': 'DATA=/srv',
      '.devcontainer/base.yaml': 'services: {base: {privileged: true, pid: host, devices: [/dev/kvm]}}',
    };
    const service = 'extends: {file: base.yaml, service: base}, volumes: ["${DATA}:/d", "~/.ssh:/s", "../..:/w"]';
    const { message } = await approve(compose(host, service, files)).catch((error) => error);
    const mounts = ['/srv', `${host.home}/.ssh`, host.root].map((source) => `mount ${source} from`);
    for (const item of ['--privileged', '--pid=host', '/dev/kvm', ...mounts]) expect(message).toContain(item);
  });

  test('an empty list of files stands for the usual ones, or those that .env names', async () => {
    const host = enterHost();
    const config = { dockerComposeFile: [], service: 'app' };
    const usual = { 'docker-compose.yml': 'services: {app: {image: a}}' };
    expect(await approve(host.project(config, usual))).toEqual({});
    const override = { 'docker-compose.override.yml': 'services: {app: {privileged: true}}' };
    await expect(approve(host.project(config, override))).rejects.toThrow('--privileged');
    const named = {
      '.env': 'COMPOSE_FILE=ops/dev.yml\r\nDATA=/srv\r\n',
      'ops/dev.yml': 'services: {app: {image: a, volumes: ["${DATA:-.}:/d"]}}',
    };
    await expect(approve(host.project(config, named))).rejects.toThrow('mount /srv from');
  });

  test('UTF-16, which Compose reads and we do not, is refused', async () => {
    const text = Buffer.from('\ufeffservices: {app: {image: a, env_file: /srv/env}}', 'utf16le');
    const folder = compose(enterHost(), '', { '.devcontainer/more.yaml': text }, 'include: [more.yaml]');
    await expect(approve(folder, YES)).rejects.toThrow('more.yaml is not UTF-8');
  });

  test("the name in the project's .env is not shared with another folder's stack", async () => {
    const project = await findProject(compose(enterHost(), '', { '.env': 'COMPOSE_PROJECT_NAME=Shop\r\n' }));
    const beside = (name) => ({
      name: 'docker',
      list: async () => [{ labels: { 'com.docker.compose.project': name } }],
    });
    expect(await composeProjectName(beside('shop'), project, undefined, {})).toMatch(/^myapp_\w{8}$/);
    expect(await composeProjectName(beside('other'), project, undefined, {})).toBeUndefined();
  });

  test('a missing env_file is named, with no question first', async () => {
    const folder = compose(enterHost(), 'env_file: secrets.env');
    await expect(openWorkspace({ workspace: folder, runtime: 'docker' })).rejects.toThrow(/secrets\.env.*no such file/);
  });

  test('files that cannot be checked need approval, and broken ones are located', async () => {
    const host = enterHost();
    await expect(approve(compose(host, '', {}, 'include: ["${WHICH}.yaml"]'))).rejects.toThrow('not be checked');
    await expect(approve(compose(host, 'image: b'))).rejects.toThrow(/compose\.yaml:3:\d+: /);
  });
});
