import { usageFailure } from '../../system/errors.ts';
import { ifPossible } from '../../system/if-possible.ts';
import { shown } from '../../system/printable.ts';

/** A Kubernetes name, which kubectl cannot mistake for an option or a path. */
const NAME = /^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/;

export interface PodAddress {
  /** Empty for the current context. */
  context: string;
  namespace: string;
  pod?: string;
  container?: string;
}

/** Parses what follows `k8s://`. */
export function parsePodAddress(rest: string): PodAddress {
  const [written = '', ...names] = rest.trim().replace(/\/$/, '').split('/');
  const [namespace, pod, container, ...others] = names.map((name) => name.toLowerCase());
  const context = ifPossible(() => decodeURIComponent(written));
  const isWhole = others.length === 0 && names.every((name) => NAME.test(name.toLowerCase()));
  if (namespace && isWhole && context !== undefined && !/\p{Cc}/u.test(context))
    return { context, namespace, pod, container };
  throw usageFailure(
    `k8s://${shown(rest)} is not of the form k8s://[CONTEXT]/NAMESPACE[/POD[/CONTAINER]].`,
    "For the current context, begin with k8s:///. Write a slash in a context's name as %2F.",
  );
}

export function addressText({ context, namespace, pod, container }: PodAddress): string {
  const written = context.replaceAll(/[%/\s]/g, encodeURIComponent);
  return [`k8s://${written}`, namespace, ...(pod ? [pod] : []), ...(container ? [container] : [])].join('/');
}
