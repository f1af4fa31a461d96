import path from 'node:path';
import { listRuns } from '../../../lib/runs/history.ts';
import type { Run } from '../../../lib/runs/run.ts';
import { Store } from '../../../lib/store/database.ts';
import { readText } from '../../../lib/system/files.ts';
import { checkoutContainer } from './machines.ts';
import { gitIn, type Project, type WorkRig } from './rig.ts';
import type { TaskRecord } from './tasks.ts';

/** What the product's records and the repositories hold at the end. */
export interface Facts {
  records: TaskRecord[];
  runs: Pick<Run, 'source' | 'state' | 'answer'>[];
  /** Each line of each file that agents wrote, as the shop's branch has it. */
  shopLines: string[];
  /** The subjects of commits: on the shop's branch, on any ref of the checkout, and on any ref in its container. */
  subjects: { shop: string[]; checkout: string[]; container: string[] };
  /** Those of the checkout's branch. */
  branch: string[];
  /** The subjects of the commits that agents made in the checkout's container. */
  agentCommits: string[];
  /** Each line of each file that agents wrote in the checkout. */
  checkoutLines: string[];
  fsck: { repository: string; status: number | null; stderr: string }[];
}

export async function gatherFacts(rig: WorkRig): Promise<Facts> {
  const { host, shop, checkout } = rig;
  const linesOf = (text = ''): string[] => text.match(/.+/g) ?? [];
  const git = async (project: Project, ...args: string[]): Promise<string[]> =>
    linesOf((await gitIn(rig, project, ...args)).stdout);
  const inContainer = [
    'exec',
    '--workdir',
    '/workspaces/project',
    await checkoutContainer(rig),
    'git',
    '-c',
    'safe.directory=*',
  ];
  const [log, fsck] = [
    ['log', '--format=%s'],
    ['fsck', '--strict', '--no-dangling'],
  ];
  const store = new Store(path.join(rig.stateFolder, 'automation.sqlite'));
  const runs = listRuns(store, { limit: -1 });
  store.close();
  return {
    records: JSON.parse((await shop.must('list', '--all', '--json')).stdout) as TaskRecord[],
    runs,
    shopLines: await git(shop, 'grep', '-h', '', 'HEAD', '--', 'work'),
    subjects: {
      shop: await git(shop, ...log),
      checkout: await git(checkout, ...log, '--all'),
      container: linesOf((await host.run('docker', [...inContainer, ...log, '--all'])).stdout),
    },
    branch: await git(checkout, ...log),
    agentCommits: linesOf(readText(path.join(checkout.folder, 'made'))),
    checkoutLines: await git(checkout, 'grep', '--no-index', '-h', '', '--', 'work'),
    fsck: [
      { repository: 'shop', ...(await gitIn(rig, shop, ...fsck)) },
      { repository: 'checkout', ...(await gitIn(rig, checkout, ...fsck)) },
      { repository: "checkout's container", ...(await host.run('docker', [...inContainer, ...fsck])) },
    ],
  };
}
