import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { docker, IMAGES, startContainer } from '../support/docker.ts';
import { CLIENTS_IMAGE, PUBLIC_ADDRESS, TOKEN } from '../support/internet.ts';
import { PATIENCE } from '../support/terminal.ts';
import { describeWithClients, gatedProject, get, removeComposeProject } from './world.ts';

const GATE = ['--network', 'gate'];
const lines = ({ stdout }) => stdout.split('\n');
const interfacesOf = (container) => docker('exec', container, 'ls', '/sys/class/net');
const until = (file) => `until [ -e ${file} ]; do sleep 0.1; done`;

describeWithClients('the network gate', () => {
  it('carries what a rule allows, and looks up nothing else', async () => {
    const { sh, cli, internet } = await gatedProject();
    const allow = ['site.test', '*.wild.test', 'db.test:7000'].flatMap((rule) => ['--allow-host', rule]);
    const script = [
      ...['https://site.test', 'http://SITE.test.', 'https://a.b.wild.test'].map((url) => get(url)),
      "bash -c 'exec 3<>/dev/tcp/db.test/7000; head -n 1 <&3; echo ping >&3; head -n 1 <&3'",
      ...['https://wild.test', 'https://secret.leak.test', 'http://site.test:7000', `http://${PUBLIC_ADDRESS}`].map(
        (url) => get(url),
      ),
      'getent hosts "$(hostname)" >/dev/null && getent hosts more.leak.test >/dev/null && curl -s http://page.leak.test',
    ];
    const result = await sh(script.join('\n'), ...allow);
    expect(lines(result), result.stderr).toEqual([
      ...[
        'hello from site.test',
        expect.stringMatching(/^hello from site.test/),
        'hello from a.b.wild.test',
        'welcome',
        'ping',
      ],
      ...Array(4).fill('refused'),
      'The network gate refused page.leak.test:80: no rule allows it. The user can allow it with `codex-devpod network allow page.leak.test`.',
    ]);
    expect(result.stderr).toContain('network allow site.test:7000');
    expect([...new Set(internet.lookups())].sort()).toEqual(['a.b.wild.test', 'db.test', 'site.test']);
    const log = JSON.parse((await cli('network', 'log', '--json')).stdout);
    expect(log.map(({ verdict }) => verdict)).toEqual([...Array(4).fill('allowed'), ...Array(5).fill('refused')]);
    expect(log[2]).toMatchObject({ host: 'a.b.wild.test', port: 443, reason: '*.wild.test' });
    // The gate is remembered, and one run's rules are not.
    expect((await sh(get('https://site.test'))).stdout).toBe('refused');
  });

  it('holds root too, whose packets and queries reach nothing', async () => {
    const { sh, internet } = await gatedProject();
    const probe = `
from socket import *
print([name for _, name in if_nameindex()])
for kind, address in (SOCK_DGRAM, "${PUBLIC_ADDRESS}"), (SOCK_STREAM, "172.17.0.1"):
    one = socket(type=kind); one.settimeout(2)
    try: one.connect((address, 7000)); one.send(b"x"); print(one.recv(8))
    except OSError: print("refused")
print(gethostbyname("secret.leak.test")[:5])`;
    const result = await sh(
      `echo 'nameserver ${PUBLIC_ADDRESS}' >/etc/resolv.conf; python3 -c '${probe}'`,
      ...GATE,
      '--user',
      'root',
    );
    expect(lines(result), result.stderr).toEqual(["['lo']", 'refused', 'refused', '198.1']);
    expect(result.stderr).toContain('172.17.0.1:7000: it is a private address');
    expect(internet.lookups()).not.toContain('secret.leak.test');
  });

  it.each(['dev', 'root'])(
    'lets no connection for one name reach another, nor a private address without an exact rule, as %s',
    async (remoteUser) => {
      const { sh, internet } = await gatedProject({ config: { remoteUser } });
      const via = (port) => `--connect-to other.test:${port}:site.test:${port}`;
      const script = [
        get('https://other.test', via(443)),
        get('http://other.test', via(80)),
        get('http://site.test', '--request-target http://other.test/'),
        get('http://site.test:443'),
        `curl -s http://site.test --next -s -o /dev/null -w ' %{http_code} %{num_connects}\\n' -H 'Host: other.test' http://site.test`,
        get('http://inner.wild.test'),
        get('http://inner.site.test'),
        get('http://host.docker.internal'),
        get('http://site.test', '--http2'),
      ];
      const allow = ['site.test', '*.wild.test', 'inner.site.test', 'host.docker.internal'];
      const result = await sh(script.join('\n'), ...allow.flatMap((rule) => ['--allow-host', rule]));
      expect(lines(result), result.stderr).toEqual([
        ...Array(4).fill('refused'),
        'hello from site.test 403 0',
        'refused',
        ...['inner.site.test', 'host.docker.internal', 'site.test'].map((name) => `hello from ${name}`),
      ]);
      expect(result.stderr).toMatch(
        /asks for "other.test"[^]*is for other.test[^]*is not TLS[^]*leads to a private address/,
      );
      expect(internet.requests().filter(({ host }) => /other|wild/.test(host))).toEqual([]);
    },
  );

  it('applies a rule at once, also to an open connection, and a denial wins', async () => {
    const { sh, cli, host, folder } = await gatedProject();
    const holding = "bash -c 'exec 3<>/dev/tcp/db.test/7000; head -n 1 <&3 >open; cat <&3; echo cut'";
    const running = sh(
      [holding, until('go'), get('https://db.test'), get('https://late.test')].join('\n'),
      '--allow-host',
      '*.test:*',
    );
    await expect.poll(() => readFileSync(`${folder}/open`, 'utf8'), PATIENCE).toBe('welcome\n');
    expect((await cli('network', 'deny', 'https://DB.test/', '--all')).stdout).toBe(
      'Denied db.test for every project.\n',
    );
    await cli('network', 'allow', 'db.test', 'kept.test');
    host.write({ 'shop/go': '' });
    expect(lines(await running)).toEqual(['cut', 'refused', 'hello from late.test']);
    expect(JSON.parse((await cli('network', '--json')).stdout)).toEqual([
      { action: 'deny', host: 'db.test', source: 'every project' },
      ...['db.test', 'kept.test'].map((name) => ({ action: 'allow', host: name, source: 'this project' })),
    ]);
    expect(await cli('network', 'allow', 'a b')).toMatchObject({ status: 2 });
    expect(await cli('network', 'remove', 'never.test')).toMatchObject({ status: 2 });
    expect((await sh(get('https://kept.test'))).stdout).toBe('hello from kept.test');
  });

  it('gives the first set-up the network, holds with no session and after a restart, and can be left', async () => {
    const config = {
      postCreateCommand: 'ls /sys/class/net >set-up',
      postStartCommand: `${get('https://site.test')} >started`,
    };
    const { sh, cli, container, folder, asRoot } = await gatedProject({ config });
    await cli('network', 'allow', 'site.test');
    expect((await sh('ls /sys/class/net', ...GATE)).stdout).toBe('lo');
    expect(readFileSync(`${folder}/set-up`, 'utf8')).toContain('eth0');
    await expect
      .poll(
        () =>
          docker('ps', '--all', '--filter', `name=codex-devpod-gate`, '--no-trunc', '--format', '{{.ID}}')
            .split('\n')
            .filter(Boolean)
            .map((id) => docker('inspect', '-f', '{{.HostConfig.NetworkMode}}', id))
            .join(),
        PATIENCE,
      )
      .not.toContain(container());
    expect(asRoot('curl -sm 5 http://site.test; echo $?')).toBe('6');
    docker('restart', '-t', '0', container());
    expect(interfacesOf(container())).toBe('lo');
    docker('stop', '-t', '0', container());
    expect((await sh('cat started')).stdout).toBe('hello from site.test');

    expect((await sh('ls /sys/class/net', '--network', 'default')).stdout).toMatch(/^eth\d/);
    expect(interfacesOf(container())).toBe('lo');
    await sh(':', '--network', 'default', '--remember');
    expect((await sh('ls /sys/class/net')).stdout).toMatch(/^eth\d/);
  });

  it("serves two commands at once with the rules of both, and leaves the project's servers their ports", async () => {
    const { sh, host, folder } = await gatedProject();
    const server = 'echo own >index.html; timeout 60 python3 -m http.server 80 >/dev/null 2>&1 &';
    const first = sh(
      `${server} until curl -s http://localhost >up; do sleep 0.1; done; ${until('second')}; ${get('http://two.test')}`,
      '--allow-host',
      'one.test',
    );
    await expect.poll(() => readFileSync(`${folder}/up`, 'utf8'), PATIENCE).toBe('own\n');
    const again = 'until curl -fsm 2 http://two.test; do sleep 0.1; done';
    const second = sh(
      `${get('http://one.test')}; touch second; ${until('alone')}; ${again}; echo; ${get('http://one.test')}`,
      '--allow-host',
      'two.test',
    );
    expect((await first).stdout).toBe('hello from two.test');
    expect((await sh(':', '--network', 'default')).stderr).toContain('is in use behind the network gate');
    host.write({ 'shop/alone': '' });
    expect(lines(await second)).toEqual(['hello from one.test', 'hello from two.test', 'refused']);
  });

  it("obeys the user's proxy, and its exemptions", async () => {
    const proxy = 'http://me:made%20up@127.0.0.1:3128';
    const { sh, internet } = await gatedProject({
      env: { HTTPS_PROXY: proxy, http_proxy: proxy, NO_PROXY: '.direct.test' },
    });
    const urls = ['https://site.test', 'http://site.test', 'https://a.direct.test'];
    const result = await sh(`${urls.map((url) => get(url)).join(';')}; env | grep -i made`, '--allow-host', '*.test');
    expect(lines(result)).toEqual(['site.test', 'site.test', 'a.direct.test'].map((name) => `hello from ${name}`));
    const login = `Basic ${btoa('me:made up')}`;
    expect(internet.proxied()).toEqual([
      { url: 'site.test:443', login },
      { url: 'http://site.test/', login },
    ]);
  });

  it.each(['dev', 'root'])(
    'adds a credential for its host alone, over TLS alone, and keeps it out of the answer, as %s',
    async (remoteUser) => {
      const { sh, cli, internet } = await gatedProject({ config: { remoteUser }, env: { MADE_UP: TOKEN } });
      const own = "-H 'Authorization: Bearer theirs' -H 'Cookie: a=b'";
      const script = `curl -si ${own} https://private.test/echo; curl -s http://private.test/echo; ${get('https://site.test/echo')}; echo $MADE_UP`;
      const { stdout, stderr } = await sh(script, '--credential', 'MADE_UP@private.test', '--allow-host', '*.test');
      expect(stdout, stderr).toMatch(
        /x-echo: Bearer \*{18}\r[^]*"authorization":"Bearer \*{18}"[^]*added-by-the-gate$/,
      );
      expect(internet.requests().map(({ headers }) => [headers.authorization, headers.cookie])).toEqual([
        [`Bearer ${TOKEN}`, undefined],
        ...Array(2).fill([undefined, undefined]),
      ]);
      expect(stdout + stderr + (await cli('network', 'log')).stdout).not.toContain(TOKEN);
      expect(await sh(':', '--credential', 'UNSET@private.test')).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('UNSET is not set'),
      });
    },
  );

  it('refuses connections past its limit and malformed ones, and goes on', async () => {
    const { sh, internet } = await gatedProject();
    const flood = `
import socket
held = [socket.create_connection(("db.test", 7000)) for _ in range(520)]
def greets(one):
    try: return one.recv(8) == b"welcome\\n"
    except OSError: return False
print(sum(map(greets, held)))`;
    const garbage =
      "for port in 80 443; do head -c 100000 /dev/urandom | bash -c 'cat >/dev/tcp/site.test/$0' $port; done 2>/dev/null";
    const large = `curl -s -H "X: $(printf %070000d 0)" http://site.test`;
    const result = await sh(
      `python3 -c '${flood}'; sleep 1; ${garbage}; ${large}; ${get('https://site.test')}`,
      '--allow-host',
      '*.test:*',
    );
    expect(lines(result), result.stderr).toEqual([
      '512',
      expect.stringContaining('headers may have at most 64 kB'),
      'hello from site.test',
    ]);
    expect(internet.requests()).toHaveLength(1);

    // Some of these come from a port that the last gate's queries came from.
    const lookups = `import socket; print(len([socket.gethostbyname("db.test") for _ in range(500)]))`;
    expect(await sh(`python3 -c '${lookups}'`)).toMatchObject({ stdout: '500' });
  });

  it('keeps Compose services together, and none of them is a way out', async () => {
    const config = { image: undefined, dockerComposeFile: 'compose.yml', service: 'app', workspaceFolder: '/shop' };
    const { sh, cli, host, container, asRoot } = await gatedProject({ config });
    const name = path.basename(host.root).toLowerCase();
    removeComposeProject(name);
    const services = {
      app: { image: CLIENTS_IMAGE, command: 'sleep 600', init: true, volumes: ['..:/shop'] },
      db: {
        image: IMAGES.busybox,
        command: ['sh', '-c', 'echo stock >/tmp/index.html; exec httpd -f -h /tmp'],
        stop_grace_period: '0s',
      },
    };
    host.write({ 'shop/.devcontainer/compose.yml': { name, services } });
    const script = `curl -s http://db; ${get('https://site.test')}; ${get('https://other.test')}`;
    const expected = ['stock', 'hello from site.test', 'refused'];
    const result = await sh(script, '--allow-host', 'site.test', '--yes');
    expect(lines(result), result.stderr).toEqual(expected);
    const [network] = JSON.parse(docker('network', 'inspect', `${name}_default-gate`));
    const engineSide = [
      'run',
      '--rm',
      '--network=host',
      IMAGES.busybox,
      'ip',
      '-4',
      'address',
      'show',
      `br-${network.Id.slice(0, 12)}`,
    ];
    expect([network.Internal, docker(...engineSide)]).toEqual([true, '']);
    for (const id of [container(), `${name}-db-1`])
      expect(Object.keys(JSON.parse(docker('inspect', '-f', '{{json .NetworkSettings.Networks}}', id)))).toEqual([
        network.Name,
      ]);
    expect(
      asRoot("python3 -c 'import socket; socket.socket(socket.AF_PACKET, socket.SOCK_RAW)' 2>&1 | tail -n 1"),
    ).toMatch(/^PermissionError/);

    const broadcast =
      'from socket import *; s = socket(type=SOCK_DGRAM); s.setsockopt(1, SO_BROADCAST, 1); s.setsockopt(1, SO_BINDTODEVICE, if_nameindex()[1][1].encode()); s.sendto(b"x", ("255.255.255.255", 9))';
    expect((await sh(`python3 -c '${broadcast}'`)).stderr).toContain('PermissionError');

    docker('stop', '-t', '0', container(), `${name}-db-1`);
    expect(lines(await sh(script, '--allow-host', 'site.test'))).toEqual(expected);
    expect(interfacesOf(container()).split('\n')).toHaveLength(2);
    host.write({ 'internet/resolv.conf': 'nameserver 127.0.0.53\n' });
    const leaksQueries = Number.parseInt(docker('version', '--format', '{{.Server.Version}}')) < 26;
    expect((await sh(':')).stderr.includes('may pass its DNS queries on')).toBe(leaksQueries);
    expect(await cli('down', '--yes')).toMatchObject({ status: 0 });
    expect(docker('network', 'ls', '--quiet', '--filter', `name=${name}`)).toBe('');
  });

  it("holds a service that lives in another's network, and lets both go again", async () => {
    const config = { image: undefined, dockerComposeFile: 'compose.yml', service: 'app', workspaceFolder: '/shop' };
    const { sh, host } = await gatedProject({ config });
    const name = path.basename(host.root).toLowerCase();
    removeComposeProject(name);
    const app = { image: CLIENTS_IMAGE, command: 'sleep 600', volumes: ['..:/shop'], network_mode: 'service:db' };
    host.write({
      'shop/.devcontainer/compose.yml': {
        name,
        services: { app, db: { image: IMAGES.busybox, command: 'sleep 600' } },
      },
    });
    const networks = () =>
      Object.keys(JSON.parse(docker('inspect', '-f', '{{json .NetworkSettings.Networks}}', `${name}-db-1`)));
    const result = await sh(get('https://site.test'), '--allow-host', 'site.test', '--yes');
    expect([result.stdout, networks()], result.stderr).toEqual(['hello from site.test', [`${name}_default-gate`]]);
    await sh(':', '--network', 'default', '--remember');
    expect(networks()).toEqual([`${name}_default`]);
  });

  it('works on BusyBox, in a managed container too', async () => {
    const { sh, host } = await gatedProject({ base: IMAGES.busybox });
    const options = ['--allow-host', 'site.test', '--gate-image', IMAGES.debian];
    const script = 'ls /sys/class/net; wget -qO- http://site.test';
    expect(lines(await sh(script, ...options))).toEqual(['lo', 'hello from site.test']);
    const cwd = path.dirname(host.write({ 'plain/file': '' }));
    const managed = await host.cli(
      ['shell', '--yes', '--image', IMAGES.busybox, ...options, '--', 'sh', '-c', script],
      { cwd },
    );
    await host.cli(['down', '--yes'], { cwd });
    expect(managed.stdout, managed.stderr).toBe('lo\nhello from site.test');
  });

  it('is refused where it could not hold, and a new configuration gets no set-up unasked', async () => {
    const { sh, cli, host, folder } = await gatedProject({ base: IMAGES.debian, config: { capAdd: ['NET_ADMIN'] } });
    expect(await sh('touch ran', ...GATE, '--yes')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('has the capability CAP_NET_ADMIN'),
    });
    for (const place of [[`docker:${startContainer(IMAGES.debian)}`], ['--runtime=local']])
      expect(
        await sh('touch ran', ...GATE, ...place.map((word) => word.replace(/^docker:/, '--workspace=docker:'))),
      ).toMatchObject({ status: 2 });
    expect(() => readFileSync(`${folder}/ran`)).toThrow();

    host.write({ 'shop/.devcontainer/devcontainer.json': { image: IMAGES.debian } });
    expect(await cli('rebuild', '--yes', ...GATE)).toMatchObject({ status: 0 });
    const other = host.write({ 'shop/.devcontainer.json': { image: IMAGES.debian, postCreateCommand: 'touch ran' } });
    expect((await sh(':', '--config', other)).stderr).toContain('its set-up would have the whole network');
  });
});
