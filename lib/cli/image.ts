import { imageOf, variantOf } from '../runtimes/managed/image-names.ts';
import { buildImage, pushImage } from '../runtimes/managed/image.ts';
import { chooseEngine } from '../runtimes/managed/select.ts';
import { containerSettingsOf, IMAGE_NAME, mergeSettings } from '../runtimes/managed/settings.ts';
import type { Invocation } from '../settings/table.ts';
import { usageFailure } from '../system/errors.ts';
import { printAsIs } from './output.ts';
import { withScope } from './signals.ts';

export function run({ options, operands: [image = 'default'] }: Invocation): Promise<number> {
  const variant = variantOf({ image });
  if (!variant) throw usageFailure(`There is no variant "${image}".`, 'Choose default or desktop.');
  const settings = mergeSettings(containerSettingsOf({ ...options, image }));
  if (options.push && !options.tag) throw usageFailure('--push needs a tag.', 'Add --tag REGISTRY/NAME:TAG.');
  const tag = options.tag ?? imageOf(settings);
  if (!IMAGE_NAME.test(tag)) throw usageFailure(`--tag cannot be "${tag}".`, 'Give a name such as my-image:1.');
  return withScope(async () => {
    const engine = await chooseEngine(options.runtime ?? 'auto');
    await buildImage(engine, variant, tag, settings);
    if (options.push) await pushImage(engine, tag);
    printAsIs(tag);
    return 0;
  });
}

export function refuseBareCommand(): never {
  throw usageFailure('`image` needs a command.', 'Run `codex-devpod image build`.');
}
