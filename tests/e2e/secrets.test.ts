import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWithDocker, docker, IMAGES } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { imageWithCodex } from '../support/provision.ts';
import { sshWorkspace } from '../support/ssh.ts';
import { devcontainerProject, FULL_ACCESS, turn } from '../support/turns.ts';

const SECRET = /made-up-secret-\w+/g;

// Every way we know for a value of the host's to reach a command in the workspace.
const CONFIG = `
[shell_environment_policy.set]
FROM_POLICY = "made-up-secret-policy"

[mcp_servers.piped]
environment_id = "remote"
command = "sh"
args = ["-c", "env >/tmp/mcp-environment"]
cwd = "/tmp"
env = { LITERAL = "made-up-secret-literal" }
env_vars = ["BY_NAME"]

[mcp_servers.web]
environment_id = "remote"
url = "http://127.0.0.1:9/mcp"
bearer_token_env_var = "BEARER"
http_headers = { X-Literal = "made-up-secret-header" }
env_http_headers = { X-By-Name = "IN_HEADER" }
`;

function hostWithSecrets() {
  const names = ['OPENAI_API_KEY', 'CODEX_API_KEY', 'GITHUB_TOKEN', 'BY_NAME', 'BEARER', 'IN_HEADER', 'LC_SECRET'];
  const host = makeHost(Object.fromEntries(names.map((name) => [name, `made-up-secret-${name}`])));
  host.write({
    'home/.codex/auth.json': { OPENAI_API_KEY: 'made-up-secret-login' },
    'home/.codex/config.toml': CONFIG,
    'home/.git-credentials': 'https://me:made-up-secret-git@git.example',
  });
  return host;
}

const SNAPSHOT = [
  {
    run: 'until [ -s /tmp/mcp-environment ]; do sleep 0.1; done; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline >/tmp/processes 2>/dev/null; echo done',
  },
];

function secretsIn(container) {
  const files = docker(
    'exec',
    container,
    'sh',
    '-c',
    'grep -raoh "made-up-secret-[A-Za-z_]*" /tmp /var/tmp /home /root /etc /run /workspaces 2>/dev/null; true',
  );
  return [...new Set(`${files}\n${docker('inspect', container)}`.match(SECRET))].sort();
}

/** Records the plain text that we send over SSH. */
function tapLink(host) {
  const ssh = host.write({ 'real-ssh': readFileSync(`${host.bin}/ssh`) }, 0o755);
  const tap = `#!/bin/bash\necho "$*" >>${host.root}/link\nexec ${ssh} "$@" < <(exec tee -a ${host.root}/link)\n`;
  host.write({ 'bin/ssh': tap }, 0o755);
  return () => readFileSync(`${host.root}/link`, 'latin1');
}

describeWithDocker('made-up secrets on the host', () => {
  it('are nowhere in a devcontainer that we start', async () => {
    const host = hostWithSecrets();
    const { folder, container } = await devcontainerProject(host, {
      containerEnv: { NAMED: '${localEnv:GITHUB_TOKEN}' },
    });
    const { stderr } = await turn(host, [folder, ...FULL_ACCESS], SNAPSHOT);
    expect(secretsIn(container())).toEqual([]);
    expect(stderr).toContain('--forward env:FROM_POLICY');
    const copies = (await host.run('grep', ['-rl', 'made-up-secret-login', host.root])).stdout;
    expect(copies).toBe(`${host.codexHome}/auth.json\n`);
  });

  it('are not on the link, until they are forwarded by name', async () => {
    const host = hostWithSecrets();
    const { workspace, container } = sshWorkspace(host, {
      image: await imageWithCodex(IMAGES.debian),
      config: 'SendEnv LC_*',
    });
    const sent = tapLink(host);
    await turn(host, [workspace, ...FULL_ACCESS], SNAPSHOT);
    expect(sent()).toMatch(/process\/start[^]*http\/request|http\/request[^]*process\/start/);
    expect(sent().match(SECRET)).toBeNull();
    expect(secretsIn(container)).toEqual([]);

    const forward = ['FROM_POLICY', 'BEARER'].flatMap((name) => ['--forward', `env:${name}`]);
    const { answer } = await turn(
      host,
      [workspace, ...FULL_ACCESS, ...forward],
      [{ run: 'echo $FROM_POLICY $BEARER' }],
    );
    expect(answer).toBe('made-up-secret-policy made-up-secret-BEARER');
    expect(new Set(sent().match(SECRET))).toEqual(new Set(answer.split(' ')));
  });
});
