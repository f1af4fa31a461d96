import { readDecisions } from '../gate/log.ts';
import { readRules, type RuleList, rulesFile, storeRules } from '../gate/stored-rules.ts';
import { selectTarget } from '../session/workspace.ts';
import { type HostRule, parseRule, RULE_EXAMPLE, ruleText } from '../settings/host-rules.ts';
import { FILTER_SETTINGS } from '../settings/uses.ts';
import { note } from '../system/dialog.ts';
import { usageFailure } from '../system/errors.ts';
import { shown } from '../system/printable.ts';
import { localTime } from '../system/wording.ts';
import type { WorkspaceTarget } from '../workspace/workspace.ts';
import { type Command, type Definition, type Invocation, specOf } from './command.ts';
import { print, printJson } from './output.ts';
import { printTable } from './table.ts';

const OF_WORKSPACE = { settings: FILTER_SETTINGS, onlyFindsWorktree: true };
const DEFAULT_LIMIT = 50;

const LIST: Command = {
  ...OF_WORKSPACE,
  settings: [...FILTER_SETTINGS, 'allow-host', 'deny-host'],
  usage: 'network list',
  describe: "List the rules that hold for this project's gate",
  options: ['json', 'all'],
  run: list,
};

export const command: Definition = {
  ...LIST,
  remark: 'Rules apply at once, and a denial wins. With --all, they are for every project.',
  subcommands: [
    LIST,
    changing('network allow HOST...', 'Let the workspace reach these hosts', 'allow'),
    changing('network deny HOST...', 'Keep the workspace from these hosts, whatever else allows them', 'deny'),
    changing('network remove HOST...', 'Remove these rules', undefined),
    {
      ...OF_WORKSPACE,
      usage: 'network log',
      describe: "List the gate's decisions",
      options: ['json', 'limit'],
      run: log,
    },
  ],
};

function changing(usage: string, describe: string, list: RuleList | undefined): Command {
  async function run(invocation: Invocation): Promise<void> {
    const rules = invocation.operands.map((text) => ruleText(ruleIn(text)));
    if (rules.length === 0) throw usageFailure('This needs a host.', `Give ${RULE_EXAMPLE}.`);
    const target = await projectOf(invocation);
    const file = rulesFile(target?.projectFolder);
    const whose = target?.name ?? 'every project';
    const unknown = list ? undefined : rules.find((rule) => !Object.values(readRules(file)).flat().includes(rule));
    if (unknown) throw usageFailure(`There is no rule ${unknown} for ${whose}.`, 'See `codex-devpod network list`.');
    storeRules(file, rules, list);
    print(`${{ allow: 'Allowed', deny: 'Denied' }[list as string] ?? 'Removed'} ${rules.join(', ')} for ${whose}.`);
    if (target && !target.isGated?.()) note(`${target.name} has no gate yet. It gets one with --network gate.`);
  }
  return { ...OF_WORKSPACE, usage, describe, options: ['all'], mostOperands: Infinity, run };
}

function ruleIn(text: string): HostRule {
  const rule = parseRule(text);
  if (!rule) throw usageFailure(`"${shown(text)}" is not a rule.`, `Give ${RULE_EXAMPLE}.`);
  return rule;
}

/** Undefined with --all. */
async function projectOf(invocation: Invocation): Promise<WorkspaceTarget | undefined> {
  if (invocation.options.all) return undefined;
  const target = await selectTarget(specOf(invocation));
  if (target.isGated) return target;
  throw usageFailure(`${target.name} cannot have a network gate.`, "Name a project's folder, or add --all.");
}

async function list(invocation: Invocation): Promise<void> {
  const { options } = invocation;
  const target = await projectOf(invocation);
  const sources = {
    settings: { allow: options['allow-host'], deny: options['deny-host'], accepted: [] },
    'every project': readRules(rulesFile(undefined)),
    ...(target && { 'this project': readRules(rulesFile(target.projectFolder)) }),
  };
  const rows = (['deny', 'allow', 'accepted'] as const).flatMap((name) =>
    Object.entries(sources).flatMap(([source, rules]) =>
      (rules[name] ?? []).map((host) => ({
        action: name === 'deny' ? name : 'allow',
        host,
        source: name === 'accepted' ? 'your answer' : source,
      })),
    ),
  );
  if (options.json) return printJson(rows);
  if (target) note(`The gate of ${target.name} is ${target.isGated?.() ? 'on' : 'off. --network gate turns it on'}.`);
  if (rows.length === 0) return note('There are no rules. `codex-devpod network allow HOST` adds one.');
  printTable(
    [['RULE', 'HOST', 'FROM'], ...rows.map(({ action, host, source }) => [action, host, source])],
    [{}, {}, {}],
  );
}

async function log(invocation: Invocation): Promise<void> {
  const { json, limit = DEFAULT_LIMIT } = invocation.options;
  const { key, name } = await selectTarget(specOf(invocation));
  const decisions = readDecisions(key, limit);
  if (json) return printJson(decisions.map((one) => ({ ...one, at: new Date(one.at).toISOString() })));
  if (decisions.length === 0) return note(`The gate of ${name} has decided nothing yet.`);
  const rows = decisions.map(({ at, verdict, host, port, reason }) => [
    localTime(at),
    verdict,
    `${host}:${port}`,
    reason,
  ]);
  printTable([['TIME', 'VERDICT', 'HOST', 'WHY'], ...rows], [{}, {}, {}, { shrinksTo: 20 }]);
}
