import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ordersFor } from '../../lib/cli/task/orders.ts';
import { addressText, parsePodAddress } from '../../lib/runtimes/kubernetes/address.ts';
import { letsOut } from '../../lib/runtimes/kubernetes/isolation.ts';
import { podManifest } from '../../lib/runtimes/kubernetes/manifest.ts';
import { resourcesOf } from '../../lib/runtimes/kubernetes/recipe.ts';
import { makeHost } from '../support/host.ts';

const TEXT = fc.string({
  unit: fc.oneof(fc.constantFrom(...'/%$&{}# -:é'), fc.string({ unit: 'grapheme', maxLength: 1 })),
});

it("keeps any context's name in an address", () => {
  const property = fc.property(TEXT, (context) => {
    const address = { context, namespace: 'team', pod: 'web', container: undefined };
    expect(parsePodAddress(addressText(address).slice('k8s://'.length))).toEqual(address);
  });
  fc.assert(property, { seed: 20 });
});

it.each(['', 'only', 'c//web', 'c/-n', 'c/ns/--all', 'c/ns/a/b/c', '%/ns'])('refuses k8s://%s', (rest) => {
  expect(() => parsePodAddress(rest)).toThrow('is not of the form');
});

it('puts each line of --each into the prompt as it is', () => {
  const property = fc.property(TEXT, (text) => {
    const line = `#1 ${text}.`;
    expect(ordersFor(` ${line}\r\n\n`, 'Do {} and {}', undefined)[0].prompt).toBe(`Do ${line} and ${line}`);
  });
  fc.assert(property, { seed: 20 });
});

it('lets a template add to a pod, but not give it a token, a privilege or another owner', () => {
  makeHost().enter();
  const own = {
    name: 'workspace',
    image: 'other',
    securityContext: { privileged: true },
    env: [{ name: 'A', value: 'b' }],
  };
  const template = {
    metadata: { labels: { 'codex-devpod/owner': 'someone' } },
    spec: { automountServiceAccountToken: true, activeDeadlineSeconds: 60, containers: [{ name: 'db' }, own] },
  };
  const { metadata, spec } = podManifest({
    name: 'p',
    image: 'i',
    script: 'echo $(A) $$',
    user: { uid: 5, gid: 5 },
    template,
  });
  expect(metadata.labels['codex-devpod/owner']).toMatch(/^[\da-f]{16}$/);
  expect(spec).toMatchObject({ automountServiceAccountToken: false, activeDeadlineSeconds: 60 });
  expect(spec.containers).toMatchObject([
    { image: 'i', env: own.env, securityContext: { privileged: false }, command: ['/bin/sh', '-c', 'echo $$(A) $$$$'] },
    { name: 'db' },
  ]);
});

it("reads hostRequirements' sizes as people write them", () => {
  expect(resourcesOf({ cpus: 4, memory: '8 GB', storage: '512mb', gpu: true })).toEqual({
    requests: { cpu: 4, memory: '8Gi', 'ephemeral-storage': '512Mi' },
    limits: { 'nvidia.com/gpu': 1 },
  });
  expect(() => resourcesOf({ memory: 'much' })).toThrow('has the size "much"');
});

it.each([
  [{ matchLabels: { app: 'web' } }, false],
  [{ matchLabels: { team: 'shop' } }, true],
  [{ matchExpressions: [{ key: 'team', operator: 'NotIn', values: ['shop'] }] }, false],
  [{ matchExpressions: [{ key: 'app', operator: 'NotIn', values: ['web'] }] }, true],
  [{ matchExpressions: [{ key: 'team', operator: 'DoesNotExist' }] }, false],
  [{ matchExpressions: [{ key: 'team', operator: 'Exists' }] }, true],
])('judges whether a policy for %j selects our pods', (podSelector, expected) => {
  expect(letsOut({ spec: { podSelector, egress: [{}] } }, { team: 'shop' })).toBe(expected);
});
