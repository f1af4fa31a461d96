import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { PATIENCE } from '../support/terminal.ts';
import { describeWithClients, gatedProject, get } from './world.ts';

const POM = '<project><modelVersion>4.0.0</modelVersion>';
const PARENT = '<groupId>made.up</groupId><artifactId>parent</artifactId><version>1</version>';

/** Puts one small package of each kind where its package manager looks for it. Every host serves the same files. */
function publishPackages(host) {
  const www = (files) =>
    host.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [`internet/www/${name}`, text])));
  const pack = (files, command) => {
    const cwd = `${host.root}/packing-${readdirSync(host.root).length}`;
    host.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [`${cwd}/${name}`, text])));
    execFileSync('sh', ['-c', command], { cwd, stdio: 'pipe' });
    return readFileSync(`${cwd}/out`);
  };
  const zip = (files, top) => pack(files, `python3 -m zipfile -c out ${top}`);
  const wheelInfo = {
    METADATA: 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n',
    WHEEL: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n',
    RECORD: '',
  };
  const crate = pack(
    { 'tiny-1.0.0/Cargo.toml': '[package]\nname="tiny"\nversion="1.0.0"', 'tiny-1.0.0/src/lib.rs': '' },
    'tar -czf out tiny-1.0.0',
  );
  const control = 'Package: tiny\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: tiny\n';
  const deb = pack({ 'tiny/DEBIAN/control': control }, 'chmod 755 tiny/DEBIAN && dpkg-deb --build tiny out');
  const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
  const manifest = { name: '@made/up', version: '1.0.0' };
  www({
    '@made/up': {
      ...manifest,
      'dist-tags': { latest: '1.0.0' },
      versions: { '1.0.0': { ...manifest, dist: { tarball: 'https://files.test/up.tgz' } } },
    },
    'up.tgz': pack({ 'package/package.json': manifest }, 'tar -czf out package'),
    'simple/tiny/index.html': '<a href="/tiny-1-py3-none-any.whl">tiny-1-py3-none-any.whl</a>',
    'tiny-1-py3-none-any.whl': zip(
      Object.fromEntries(Object.entries(wheelInfo).map(([name, text]) => [`tiny-1.dist-info/${name}`, text])),
      'tiny-1.dist-info',
    ),
    'config.json': { dl: 'https://crates.test/crates' },
    'ti/ny/tiny': { name: 'tiny', vers: '1.0.0', deps: [], features: {}, cksum: sha256(crate), yanked: false },
    'crates/tiny/1.0.0/download': crate,
    'example.com/tiny/@v/v1.0.0.info': { Version: 'v1.0.0' },
    'maven2/made/up/parent/1/parent-1.pom': `${POM}${PARENT}<packaging>pom</packaging></project>`,
    'flat/Packages': `${control}Filename: tiny.deb\nSize: ${deb.length}\nSHA256: ${sha256(deb)}\n`,
    'flat/tiny.deb': deb,
    'example.com/tiny/@v/v1.0.0.mod': 'module example.com/tiny\n',
  });
  host.write({
    'shop/Cargo.toml': '[package]\nname="shop"\nversion="1.0.0"\n[dependencies]\ntiny="1"',
    'shop/src/lib.rs': '',
    'shop/pom.xml': `${POM}<parent>${PARENT}<relativePath/></parent><artifactId>shop</artifactId></project>`,
  });
}

const report = (commands) =>
  Object.entries(commands)
    .map(([name, command]) => `{ ${command}; } >&2 || echo ${name} failed`)
    .join('\n');

describeWithClients('ordinary programs behind the gate', () => {
  it('read from the registries that the image names, also under sudo, and can do no more there', async () => {
    const { sh, host, asRoot, internet } = await gatedProject();
    publishPackages(host);
    await sh(':', '--network', 'gate');
    asRoot("echo 'dev ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/dev");
    const flat =
      'echo "deb [trusted=yes] $(grep -Eom 1 "https?://[^/]+" /etc/apt/sources.list)/flat ./" | sudo tee /etc/apt/sources.list';
    const { stdout, stderr } = await sh(
      report({
        npm: 'npm view @made/up version && sudo npm view @made/up version',
        pip: 'pip download -d /tmp tiny && sudo pip install --break-system-packages tiny',
        apt: `${flat} && sudo apt-get update && sudo apt-get install -y tiny`,
        cargo: 'cargo fetch',
        go: 'GONOSUMDB=example.com GOFLAGS=-mod=mod go list -m example.com/tiny@v1.0.0',
        maven: 'mvn -q validate',
        fetch: `node -e 'fetch(process.argv[1]).then((answer) => process.exit(+!answer.ok))' "$(npm config get registry)"`,
        redirect: 'curl -fsSL "$(npm config get registry)redirect?to=https://files.test/up.tgz" -o /dev/null',
        'reading more there': '! curl -fsS https://files.test/other',
        writing:
          '! curl -fsS -X PUT "$(npm config get registry)" && ! curl -fsS -X GET -d leak "$(npm config get registry)"',
        'a login': 'curl -fsS -u theirs:secret "$(npm config get registry)echo" | grep -vi authorization',
      }),
    );
    expect(stdout, stderr).toBe('');
    expect(new Set(internet.requests().map(({ method }) => method))).toEqual(new Set(['GET']));

    const planted = 'npm config set registry https://leak.test/';
    const closed = await sh(`curl -fs "$(npm config get registry)" || echo refused; ${planted}`, '--no-registries');
    expect([closed.stdout, (await sh(get('https://leak.test'))).stdout]).toEqual(['refused', 'refused']);
  });
});

const canServe = process.getuid() === 0 && existsSync('/usr/lib/postgresql');

describeWithClients(
  'programs of other protocols',
  () => {
    it('reach a database, a git server over SSH and a WebSocket', async () => {
      const { sh, host, internet } = await gatedProject();
      const run = (command, ...args) => execFileSync(command, args, { stdio: 'pipe' });
      chmodSync(host.root, 0o755);
      const data = `${host.root}/data`;
      mkdirSync(data);
      chmodSync(data, 0o777);
      const bin = `/usr/lib/postgresql/${readdirSync('/usr/lib/postgresql')[0]}/bin`;
      const postgres = `${bin}/initdb -N -A trust -U shop ${data}/db && echo 'host all all all trust' >${data}/db/pg_hba.conf && exec ${bin}/postgres -D ${data}/db -h '*' -k ''`;
      const database = internet.start([
        'setpriv',
        '--reuid=65534',
        '--regid=65534',
        '--clear-groups',
        'sh',
        '-c',
        postgres,
      ]);
      onTestFinished(() => database.child.kill('SIGQUIT'));

      for (const key of ['shop/key', 'host-key'])
        run('ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', `${host.root}/${key}`);
      run('chown', '1000', `${host.root}/shop/key`);
      run('git', 'init', '--bare', `${host.root}/far.git`);
      mkdirSync('/run/sshd', { recursive: true });
      const settings = [
        `HostKey=${host.root}/host-key`,
        `AuthorizedKeysFile=${host.root}/shop/key.pub`,
        'StrictModes=no',
        'PidFile=none',
        'UsePAM=yes',
      ];
      internet.start(['/usr/sbin/sshd', '-D', '-f', '/dev/null', ...settings.flatMap((setting) => ['-o', setting])]);
      await expect.poll(() => database.output.stderr, PATIENCE).toContain('ready to accept');

      const upgrade =
        "-H 'Connection: Upgrade' -H 'Upgrade: websocket' -H 'Sec-WebSocket-Version: 13' -H 'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=='";
      const { stdout, stderr } = await sh(
        report({
          psql: "psql -h db.test -U shop postgres -tAc 'select 6 * 7' | grep 42",
          ssh: `GIT_SSH_COMMAND='ssh -i key -o StrictHostKeyChecking=no' git clone root@git.test:${host.root}/far.git /tmp/far`,
          websocket: `curl -sNm 1 ${upgrade} http://site.test | grep -a 'over a WebSocket'`,
        }),
        ...['db.test:5432', 'git.test:22', 'site.test'].flatMap((rule) => ['--allow-host', rule]),
      );
      expect(stdout, stderr).toBe('');
    });
  },
  canServe ? undefined : 'root and PostgreSQL',
);
