import { expect, it } from 'vitest';
import { readText } from '../../lib/system/files.ts';
import { describeWithDocker } from '../support/docker.ts';
import { makeHost } from '../support/host.ts';
import { enterInternet } from '../support/internet.ts';
import { taskProject } from '../support/tasks.ts';
import { PATIENCE } from '../support/terminal.ts';

const get = (name, seconds = 25) =>
  `timeout ${seconds} bash -c 'exec 3<>/dev/tcp/${name}/80; printf "GET / HTTP/1.0\\r\\nHost: ${name}\\r\\n\\r\\n" >&3; tail -n 1 <&3'; :`;
const WAITS = { yield_time_ms: 30_000 };

describeWithDocker("a task's questions", () => {
  it('wait for the user, who hears of them, also after the command has given up', async () => {
    const host = makeHost({ DBUS_SESSION_BUS_ADDRESS: 'none' });
    host.write({ 'bin/notify-send': `#!/bin/sh\necho "$*" >>${host.root}/notices\n` }, 0o755);
    const internet = await enterInternet(host);
    const { start, must, task, until } = taskProject(host);
    host.write({ 'home/.codex/rules/own.rules': 'prefix_rule(pattern = ["uname"], decision = "prompt")\n' });
    await start('fetch', [
      { run: 'rm -rf /tmp/scratch' },
      { run: 'uname', expect: 'Linux' },
      { run: get('yes.test'), arguments: WAITS, expect: 'hello from yes.test' },
      { run: get('no.test'), arguments: WAITS, reject: 'hello from' },
      { run: get('late.test', 1), arguments: WAITS },
      { say: 'Late: {{output}}' },
    ]);
    const asks = (name) =>
      until('fetch', { state: 'needs-you', question: { kind: 'host', text: expect.stringContaining(name) } });

    await until('fetch', { question: { kind: 'approval', text: expect.stringMatching(/^Run uname/) } });
    await must('approve', 'fetch');
    await asks('yes.test');
    expect(internet.lookups()).toEqual([]);
    await must('approve', 'fetch');
    await asks('no.test');
    await must('deny', 'fetch');
    expect((await must('wait', 'fetch')).stderr).toMatch(/fetch needs you: Reach late.test/);
    await must('approve', 'fetch');
    await until('fetch', { question: { kind: 'approval' } });
    await must('approve', 'fetch');
    expect((await must('wait', 'fetch')).stdout).toContain('hello from late.test');
    expect((await task(['approve', 'fetch'])).stderr).toContain('has no question');
    expect(JSON.stringify(internet.lookups())).not.toContain('no.test');
    await expect
      .poll(() => readText(`${host.root}/notices`), PATIENCE)
      .toMatch(/fetch needs you Allow\? Run uname[^]*More tasks have news/);
  });
});
