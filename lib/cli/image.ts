import { imageOf, variantOf } from '../runtimes/managed/image-names.ts';
import { buildImage, pushImage } from '../runtimes/managed/image.ts';
import { chooseEngine } from '../runtimes/managed/select.ts';
import { containerSettingsOf, mergeSettings } from '../runtimes/managed/settings.ts';
import { IMAGE_NAME } from '../settings/forms.ts';
import { usageFailure } from '../system/errors.ts';
import type { Definition, Invocation } from './command.ts';
import { printAsIs } from './output.ts';

export const command: Definition = {
  subcommands: [
    {
      usage: 'image build [VARIANT]',
      describe: 'Build the default image, or the desktop one',
      settings: ['runtime', 'base-image', 'platform', 'cpus', 'memory'],
      options: ['tag', 'push'],
      mostOperands: 1,
      completes: [['default', 'desktop']],
      run: build,
    },
  ],
  run: () => Promise.reject(usageFailure('`image` needs a command.', 'Run `codex-devpod image build`.')),
};

async function build({ options, operands: [image = 'default'] }: Invocation): Promise<void> {
  const variant = variantOf({ image });
  if (!variant) throw usageFailure(`There is no variant "${image}".`, 'Choose default or desktop.');
  const settings = mergeSettings(containerSettingsOf({ ...options, image }));
  if (options.push && !options.tag) throw usageFailure('--push needs a tag.', 'Add --tag REGISTRY/NAME:TAG.');
  const tag = options.tag ?? imageOf(settings);
  if (!IMAGE_NAME.test(tag)) throw usageFailure(`--tag cannot be "${tag}".`, 'Give a name such as my-image:1.');
  const engine = await chooseEngine(options.runtime ?? 'auto');
  await buildImage(engine, variant, tag, settings);
  if (options.push) await pushImage(engine, tag);
  printAsIs(tag);
}
