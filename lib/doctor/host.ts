import { existsSync, rmSync, statfsSync } from 'node:fs';
import { release } from 'node:os';
import path from 'node:path';
import satisfies from 'semver/functions/satisfies.js';
import { engines, version } from '../../package.json';
import { prepareLaunch } from '../bridge/bridge.ts';
import { prepareAnchor } from '../bridge/host/anchor.ts';
import { startAppServer } from '../bridge/host/app-server.ts';
import { inspectHost } from '../bridge/host/checks.ts';
import { appServerHome, userCodexHome } from '../codex/home.ts';
import { findHostCodex, type HostCodex } from '../provision/host-codex.ts';
import { type CheckResult, ok, warning } from '../runtimes/checks.ts';
import { configuredSettings } from '../settings/configured.ts';
import type { Settings } from '../settings/table.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { withDeadline } from '../system/deadline.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { fieldsOf } from '../system/fields.ts';
import { writeAtomically } from '../system/files.ts';
import { cachePath, configPath, statePath, temporaryFolder } from '../system/paths.ts';
import { sizeText } from '../system/wording.ts';
import { type Report, resultOfError } from './report.ts';
import { checkStored } from './stored.ts';

const LOGIN_LIMIT_MS = 60_000;
const DOWNLOAD_BYTES = 1e9;

/** Checks this machine. True if it has a Codex and a Codex home to try a turn with. */
export async function checkHost(report: Report, options: Settings, cleanup: Cleanup): Promise<boolean> {
  report.add('codex-devpod', ok(`${version} on ${process.platform}-${process.arch} ${release()}`));
  await report.check('Node', checkNode);
  await report.check('Settings', checkSettings);
  await report.check('State folder', () => checkFolder(statePath()));
  await report.check('Cache folder', () => checkFolder(cachePath(), DOWNLOAD_BYTES));
  await report.check('Temporary folder', () => checkFolder(temporaryFolder()));
  await checkStored(report);
  const codex = await report.obtain(
    'Codex on the host',
    () => findHostCodex(options.codex),
    ({ version, executable }) => ok(`${version}, able to work remotely, at ${executable}`),
  );
  const home = await report.obtain('Codex home', () => findHome(options, cleanup), describeHome);
  if (codex && home) await report.check('Login', () => checkLogin(codex, home.folder, options, cleanup));
  else report.skip(['Login'], codex ? 'the Codex home' : 'Codex on the host');
  return codex !== undefined && home !== undefined;
}

function checkNode(): CheckResult {
  if (satisfies(process.version, engines.node)) return ok(process.version);
  throw new Failure('old-node', `${process.version} is not supported.`, { fix: `Install Node ${engines.node}.` });
}

/** Lists only the names of the settings, since a value may be private. */
async function checkSettings(): Promise<CheckResult> {
  const names = Object.keys(await configuredSettings());
  const file = configPath('config.toml');
  return ok(`${existsSync(file) ? file : `no ${file}`}; configured: ${names.join(', ') || 'nothing'}`);
}

function checkFolder(folder: string, wantedBytes = 0): CheckResult {
  const trial = path.join(folder, `codex-devpod-trial-${process.pid}`);
  writeAtomically(trial, 'trial');
  rmSync(trial);
  const { bavail, bsize } = statfsSync(folder);
  const detail = `${folder}, ${sizeText(bavail * bsize)} free`;
  return bavail * bsize < wantedBytes ? warning(detail, 'Free 1 GB, which a download of Codex needs.') : ok(detail);
}

interface CodexHome {
  folder: string;
  env: NodeJS.ProcessEnv;
}

async function findHome(options: Settings, cleanup: Cleanup): Promise<CodexHome> {
  const folder = userCodexHome(options['codex-home']);
  checkFolder(folder);
  return { folder, env: await appServerHome(folder, cleanup) };
}

function describeHome({ folder, env }: CodexHome): CheckResult {
  return ok(env.CODEX_HOME === folder ? folder : `${folder}, used without its environments.toml`);
}

async function checkLogin(
  hostCodex: HostCodex,
  codexHome: string,
  options: Settings,
  cleanup: Cleanup,
): Promise<CheckResult> {
  const anchor = prepareAnchor('doctor');
  const plain = { hostCodex, codexHome, provider: undefined, configArgs: [], clientName: 'codex_exec' as const };
  const appServer = await startAppServer((await prepareLaunch(anchor, plain, cleanup)).launch, cleanup);
  const late = (): Failure =>
    new Failure('timeout', 'Codex did not say within a minute.', { fix: 'Check that `codex login status` works.' });
  try {
    const asking = Promise.all([inspectHost(appServer, anchor), appServer.call('account/read', {})]);
    const [settings, { account }] = await withDeadline(asking, LOGIN_LIMIT_MS, late);
    // The report may be shared, so it leaves out the account's e-mail address.
    if (account) return ok(`signed in (${String(fieldsOf(account).type)})`);
    return ok(`the provider ${settings.model_provider} needs none`);
  } catch (error) {
    return resultOfError(error, hasCode(error, 'signed-out') && needsNoLogin(options) ? 'warning' : 'failed');
  }
}

function needsNoLogin(options: Settings): boolean {
  return Boolean(options.fixture ?? options.remory ?? options['oss-server-url'] ?? options.oss);
}
