import { expect, test } from 'vitest';
import { isKeyOfFolder, localKey, managedKey, projectKey, withFolderReplaced } from '../../lib/workspace/keys.ts';

const KEYS = [localKey('/a'), managedKey('/a'), projectKey('/a', '.devcontainer.json')];

test('keys have the forms that version 0.1.0 stored', () => {
  expect(KEYS).toEqual(['local:/a', 'managed:/a', 'project:["/a",".devcontainer.json"]']);
  expect(KEYS.map((key) => withFolderReplaced(key, () => '/b'))).toEqual([
    'local:/a',
    'managed:/b',
    'project:["/b",".devcontainer.json"]',
  ]);
});

test('a key belongs to its own folder only', () => {
  expect(KEYS.filter((key) => isKeyOfFolder(key, '/a'))).toEqual(KEYS);
  expect(KEYS.filter((key) => isKeyOfFolder(key, '/') || isKeyOfFolder(key, '/ab'))).toEqual([]);
});
