import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { launchd } from '../../lib/service/launchd.ts';
import { diskFault, readText } from '../../lib/system/files.ts';
import { enterHost } from '../support/devcontainer.ts';

vi.mock('node:fs', { spy: true });

const refusal = (path) => Object.assign(new Error('operation not permitted'), { code: 'EPERM', syscall: 'open', path });
const EXPLAINED = expect.objectContaining({ fix: expect.stringContaining('Full Disk Access') });

test('EPERM in a folder that macOS protects names the setting, and any other EPERM does not', () => {
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
  onTestFinished(() => platform.mockRestore());
  const file = '/Users/ada/Documents/inbox/a.md';
  vi.mocked(readFileSync).mockImplementationOnce(() => {
    throw refusal(file);
  });
  expect(() => readText(file)).toThrow(EXPLAINED);
  expect(diskFault(refusal(file))).toEqual(EXPLAINED);
  expect(diskFault(refusal('/Users/ada/src/a.md'))).not.toHaveProperty('fix');
});

test('installing a launchd agent whose program is in such a folder warns', async () => {
  const host = enterHost();
  host.write({ 'bin/launchctl': '#!/bin/sh\ncase "$1 $2" in print*service) exit 1; esac\n' }, 0o755);
  await launchd().install({ command: ['/Users/ada/src/main.js'], environment: {} });
  expect(host.said()).toBe('');
  await launchd().install({ command: ['/Users/ada/Desktop/main.js'], environment: {} });
  expect(host.said()).toMatch(/unable to read .Users.ada.Desktop.main.js[^]*Full Disk Access/);
});
