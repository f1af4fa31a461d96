// The bundle holds other people's code, and their licences ask that their notices travel with it.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { lockedPackages, ROOT } from './checkout.js';

const notices = lockedPackages()
  .filter(([, { dev, optional, devOptional }]) => !dev && !optional && !devOptional)
  .map(([folder, { version, license = 'see below' }]) => {
    const texts = readdirSync(path.join(ROOT, folder))
      .filter((name) => /^(licen[cs]e|notice)/i.test(name))
      .map((name) => readFileSync(path.join(ROOT, folder, name), 'utf8').trim());
    return [`${folder.split('node_modules/').at(-1)} ${version} (${license})`, ...texts].join('\n\n');
  });

const heading = 'codex-devpod bundles or loads the libraries below.';
writeFileSync(path.join(ROOT, 'dist/NOTICES.txt'), `${[heading, ...notices].join(`\n\n${'='.repeat(80)}\n`)}\n`);
