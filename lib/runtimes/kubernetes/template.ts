import { parse } from 'yaml';
import { Failure, messageOf } from '../../system/errors.ts';
import { type Fields, fieldsOf, isFields, objectsOf } from '../../system/fields.ts';
import { decodeText } from '../../system/text.ts';
import { readConfined } from '../../workspace/host-paths.ts';
import { CONTAINER_NAME } from './manifest.ts';

const LIMIT_BYTES = 2 ** 18;

/** Reads the user's part of a pod, in YAML or JSON. A container with no name is ours. */
export function readTemplate(file: string): Fields {
  const refusal = (problem: string): Failure =>
    new Failure('bad-template', `The pod template ${file} ${problem}`, {
      fix: 'Give a Pod\'s "metadata" and "spec", such as spec: {nodeSelector: {pool: agents}}.',
    });
  const bytes = readConfined(file, LIMIT_BYTES + 1);
  if (!bytes) throw refusal('does not exist.');
  if (bytes.length > LIMIT_BYTES) throw refusal(`is larger than ${LIMIT_BYTES / 1024} KiB.`);
  const text = decodeText(bytes, file);
  let pod: unknown;
  try {
    pod = parse(text);
  } catch (error) {
    throw refusal(`is not YAML: ${messageOf(error)}`);
  }
  const { apiVersion, kind = 'Pod', metadata = {}, spec = {}, ...others } = fieldsOf(pod);
  if (!isFields(pod) || kind !== 'Pod' || !isFields(metadata) || !isFields(spec) || Object.keys(others).length > 0)
    throw refusal('is not a Pod.');
  const containers = objectsOf(spec.containers).map((container) => ({ name: CONTAINER_NAME, ...container }));
  const { labels, annotations } = metadata;
  return { metadata: { labels, annotations }, spec: { ...spec, containers } };
}
