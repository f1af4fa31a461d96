import { readFileSync, statSync } from 'node:fs';
import type { HostCodex } from '../provision/host-codex.ts';
import { digestOf, hexDigest } from '../system/digest.ts';
import { Failure } from '../system/errors.ts';
import { type Fields, fieldsOf, objectsOf } from '../system/fields.ts';
import { writeAtomically } from '../system/files.ts';
import { ifPossible } from '../system/if-possible.ts';
import { cachePath } from '../system/paths.ts';
import { run } from '../system/processes.ts';

/** Any other field goes into the catalog's entry, and has Codex's name. */
interface CatalogModel extends Fields {
  slug: string;
  contextTokens: number | undefined;
}

/** A file for `model_catalog_json`. Without one Codex guesses what the model can do, and offers OpenAI's models. */
export async function modelCatalog(codex: HostCodex, { contextTokens, ...given }: CatalogModel): Promise<string> {
  const entry = {
    display_name: given.slug,
    description: 'On your own server',
    visibility: 'list',
    priority: 1,
    supported_in_api: true,
    supported_reasoning_levels: [],
    support_verbosity: false,
    shell_type: 'unified_exec',
    apply_patch_tool_type: 'freeform',
    experimental_supported_tools: [],
    include_skills_usage_instructions: true,
    // This is Codex's limit for its own models. It cuts the middle out of longer output, so a pack's page must fit.
    truncation_policy: { mode: 'tokens', limit: 10_000 },
    context_window: contextTokens,
    base_instructions: await cachedInstructions(codex),
    ...given,
  };
  const text = JSON.stringify({ models: [entry] });
  const file = cachePath('catalogs', `${hexDigest(text, 16)}.json`);
  writeAtomically(file, text);
  return file;
}

/** The instructions are cached, since asking Codex for them would hold up every start. */
async function cachedInstructions(codex: HostCodex): Promise<string> {
  const build = digestOf([codex.version, codex.executable, statSync(codex.executable).ctimeMs]);
  const file = cachePath('catalogs', `instructions-v1-${build}.json`);
  const cached = ifPossible((): unknown => JSON.parse(readFileSync(file, 'utf8')));
  if (typeof cached === 'string') return cached;
  const instructions = await usualInstructions(codex);
  writeAtomically(file, JSON.stringify(instructions));
  return instructions;
}

/** Codex's base instructions, preferably those of a model that calls tools directly. */
async function usualInstructions({ executable, version }: HostCodex): Promise<string> {
  const { status, stdout } = await run(executable, ['debug', 'models', '--bundled'], { cwd: '/' });
  const models = status === 0 ? objectsOf(fieldsOf(JSON.parse(stdout)).models) : [];
  const instructions = (models.find(({ tool_mode }) => !tool_mode) ?? models[0])?.base_instructions;
  if (typeof instructions === 'string') return instructions.replace(/ based on GPT-[\d.]*\d/, '');
  throw new Failure('no-catalog', `Codex ${version} does not list its models' instructions.`, {
    fix: 'Run `codex-devpod update`, or name another Codex with --codex.',
  });
}
