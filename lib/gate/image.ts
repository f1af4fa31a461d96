import imageScript from '../../remote-scripts/gate-image.sh';
import { runScript } from '../link/link.ts';
import { reportsIn, withReports } from '../link/reports.ts';
import { brokenStep } from '../provision/remote-steps.ts';
import { readRecord, writeRecord } from '../store/stored.ts';
import { digestOf } from '../system/digest.ts';
import { ifPossible } from '../system/if-possible.ts';
import { statePath } from '../system/paths.ts';
import type { GateSite } from '../workspace/gate-site.ts';

const LIMIT_MS = 60_000;
const MOST_REGISTRIES = 100;

export interface ImageFacts {
  hasPerl: boolean;
  /** The addresses from which its package managers fetch, such as `https://packages.example.com`. */
  registries: string[];
  /** The address of the file in which Cargo's registry says where its downloads are. */
  cargoConfig?: string;
}

const FORMAT = { version: 1, isWhole: ({ registries }: { registries?: unknown }) => Array.isArray(registries) };

/** The image is asked, and not the container, in which the agent could have named a registry of its own. */
export async function examineImage(site: GateSite): Promise<ImageFacts> {
  const known = ifPossible(() => readRecord<ImageFacts>(factsFile(site), FORMAT));
  if (known && known !== 'damaged') return known;
  const outcome = await runScript(site.pristine, withReports({ text: imageScript }), LIMIT_MS);
  const reports = reportsIn(outcome);
  // An examination that was cut off would pass for an image with no Perl and no registries.
  if (reports('whole').length === 0) throw brokenStep("examine the workspace's image", outcome);
  const origins = [...reports('cargo'), ...reports('registry')].flatMap(([url = '']) => URL.parse(url)?.origin ?? []);
  const facts = {
    hasPerl: reports('perl').length > 0,
    registries: [...new Set(origins)].slice(0, MOST_REGISTRIES),
    cargoConfig: URL.parse('config.json', reports('cargo')[0]?.[0])?.href,
  };
  storeFacts(site, facts);
  return facts;
}

export function storeFacts(site: GateSite, facts: ImageFacts): void {
  ifPossible(() => writeRecord(factsFile(site), FORMAT, facts));
}

function factsFile({ imageId }: GateSite): string {
  return statePath('gate-images-v1', `${digestOf([imageId, imageScript])}.json`);
}
