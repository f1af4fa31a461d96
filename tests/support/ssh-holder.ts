import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { ROOT } from './host.ts';

/**
 * Builds a program that opens a workspace, prints `opened`, and from then on prints what `echo alive` gives there on
 * each Ctrl-C. It is for tests of signals and questions, which need a process and a terminal of their own.
 */
export function buildHolder(host, module, selectTarget) {
  const outfile = path.join(host.root, 'holder.cjs');
  const contents = `
    import { runScript } from './lib/link/link.ts';
    import * as runtime from './lib/runtimes/${module}/target.ts';
    import { terminalCaller } from './lib/cli/terminal/user.ts';
    import { setProcessCaller } from './lib/system/caller.ts';
    setProcessCaller(terminalCaller(true));
    runtime.${selectTarget}.then((target) => target.open({ mayStart: true })).then(({ link }) => {
      process.on('SIGINT', async () => console.log((await runScript(link, { text: 'echo alive' })).stdout));
      console.log('opened ' + process.pid);
    }, (error) => console.log('failed', error.code));`;
  const options = ['--bundle', '--platform=node', '--packages=external', '--log-level=error', `--outfile=${outfile}`];
  execFileSync(path.join(ROOT, 'node_modules/.bin/esbuild'), [...options, '--loader:.sh=text'], {
    cwd: ROOT,
    input: contents,
  });
  symlinkSync(path.join(ROOT, 'node_modules'), path.join(host.root, 'node_modules'));
  return outfile;
}
