import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import Database from 'better-sqlite3';
import { expect } from 'vitest';
import { birthOf } from '../../lib/system/liveness.ts';
import { makeHost } from '../support/host.ts';

// The folder 0.1.0 has files as that release wrote them, so never change one to make a test pass. Each has ".sample" after
// its name, and a database is a dump. @WORDS@ stand for what differs between machines.
const SAMPLES = path.join(import.meta.dirname, '0.1.0');
const WRITTEN_AT = 1_799_041_000_000;

export const STATE = 'home/.local/state/codex-devpod';

/** Does not use the product's digests, since a change in those would lose the files that they name. */
export const digest = (text, digits) => createHash('sha256').update(text).digest('hex').slice(0, digits);

/** Gives a function that writes the samples whose names match, with these values for their placeholders. */
export function samplesFor(host) {
  const devcontainer = (name) => `project:["${host.root}/${name}",".devcontainer/devcontainer.json"]`;
  const known = {
    ROOT: host.root,
    NOTES: digest(`local:${host.root}/notes`, 16),
    PLAIN: digest(`managed:${host.root}/plain`, 16),
    SHOP: digest(devcontainer('shop'), 16),
    WORKTREE: digest(devcontainer('shop-worktrees/fix__docs'), 16),
  };
  // Old records are pruned, so the samples' times move with the clock.
  const age = Date.now() - WRITTEN_AT;
  const moveTimes = (text) => text.replaceAll(/\b1799\d{9}\b/g, (time) => String(Number(time) + age));

  return (pattern, values = {}) => {
    const fill = (text) => text.replaceAll(/@([A-Z]+)@/g, (_, name) => ({ ...known, ...values })[name]);
    const names = readdirSync(SAMPLES, { recursive: true }).filter((name) => name.endsWith('.sample'));
    for (const name of names.filter((one) => pattern.test(one))) {
      const text = fill(moveTimes(readFileSync(path.join(SAMPLES, name), 'utf8')));
      const file = fill(name)
        .replace(/\.sample$/, '')
        .replace(/^state/, STATE)
        .replace(/^config/, 'home/.config/codex-devpod');
      if (file.endsWith('.sql')) restoreDatabase(path.join(host.root, `${file}ite`), text);
      else host.write({ [file]: text }, 0o600);
    }
  };
}

function restoreDatabase(file, dump) {
  mkdirSync(path.dirname(file), { recursive: true });
  new Database(file).exec(dump).close();
}

/** The placeholders of a record that names a living process. */
export const living = (pid) => ({ PID: pid, BIRTH: birthOf(pid), BOOT: birthOf(1) });

/** A user of 0.1.0 who has just upgraded. With no service, no stored trigger fires by itself. */
export function upgradedHost() {
  const host = makeHost({ CODEX_DEVPOD_SERVICE: 'false', NPM_TOKEN: 'from the host' });
  const restore = samplesFor(host);
  restore(/^config|\.sql|conversations|workspaces|enabled-tools|tool-credentials|recordings/);
  host.write({
    'fx/echo.json': { version: 1, repeat: true, steps: [{ say: 'Heard: {{prompt}}' }] },
    'notes/inbox/MONITOR.md': 'Summarize {{name}}',
  });

  async function run(...args) {
    const { status, stdout, stderr } = await host.cli(args, { cwd: `${host.root}/notes` });
    expect(status, stderr).toBe(0);
    return stdout;
  }
  return { host, restore, run, json: async (...args) => JSON.parse(await run(...args, '--json')) };
}
