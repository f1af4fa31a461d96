// Stands in for a network plugin that enforces NetworkPolicies. .ci/cluster runs it in the node's network namespace.
// It knows only policies that have no rules and select by matchLabels, in namespaces labelled enforces-policies=true.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const { clusters, users } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const { server, 'certificate-authority-data': authority } = clusters[0].cluster;
const login = { ca: Buffer.from(authority, 'base64'), headers: { authorization: `Bearer ${users[0].user.token}` } };

const known = { namespaces: new Map(), policies: new Map(), pods: new Map() };
let appliedRules;

function denies({ metadata, spec }, pod, direction) {
  const { matchLabels = {}, matchExpressions } = spec.podSelector;
  return (
    metadata.namespace === pod.metadata.namespace &&
    spec.policyTypes.includes(direction) &&
    !spec[direction.toLowerCase()]?.length &&
    !matchExpressions &&
    Object.entries(matchLabels).every(([name, value]) => pod.metadata.labels?.[name] === value)
  );
}

function rulesFor(pod) {
  const { podIP, phase } = pod.status;
  const enforces = known.namespaces.get(`/${pod.metadata.namespace}`)?.metadata.labels['enforces-policies'] === 'true';
  if (!enforces || !podIP || pod.spec.hostNetwork || phase === 'Succeeded' || phase === 'Failed') return [];
  const isDenied = (direction) => [...known.policies.values()].some((policy) => denies(policy, pod, direction));
  return [
    ...(isDenied('Ingress') ? [`-A FORWARD -d ${podIP} -j DROP`, `-A OUTPUT -d ${podIP} -j DROP`] : []),
    ...(isDenied('Egress') ? [`-A FORWARD -s ${podIP} -j DROP`, `-A INPUT -s ${podIP} -j DROP`] : []),
  ];
}

function enforce() {
  const rules = ['*filter', ...[...known.pods.values()].flatMap(rulesFor), 'COMMIT', ''].join('\n');
  if (rules !== appliedRules) execFileSync('iptables-restore', { input: rules });
  appliedRules = rules;
}

async function get(path) {
  const [response] = await once(https.get(server + path, login), 'response');
  if (response.statusCode === 200) return response;
  response.resume();
  throw new Error(`${path} answered ${response.statusCode}`);
}

const keyOf = ({ metadata }) => `${metadata.namespace ?? ''}/${metadata.name}`;

async function watch(kind, path) {
  const { items, metadata } = await json(await get(path));
  known[kind] = new Map(items.map((item) => [keyOf(item), item]));
  enforce();
  const input = await get(`${path}?watch=1&resourceVersion=${metadata.resourceVersion}`);
  for await (const line of createInterface({ input })) {
    const { type, object } = JSON.parse(line);
    if (type === 'ERROR') return;
    if (type === 'DELETED') known[kind].delete(keyOf(object));
    else known[kind].set(keyOf(object), object);
    enforce();
  }
}

async function follow(kind, path) {
  for (;;) {
    await watch(kind, path).catch((error) => console.error(error.message));
    await sleep(200);
  }
}

follow('namespaces', '/api/v1/namespaces');
follow('policies', '/apis/networking.k8s.io/v1/networkpolicies');
follow('pods', '/api/v1/pods');
