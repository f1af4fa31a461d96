import { containerWorkspace } from './turns.ts';

/** A picture of one pixel. */
export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';

/** A repository that is only in a container: on the branch `topic`, a commit ahead of `main`, with one more change. */
export async function gitWorkspace(options) {
  const workspace = await containerWorkspace(options);
  const base = workspace.sh(`git init -qb main . && git config user.name T && git config user.email t@example.com
    echo one >notes.txt; echo 'walrus-built*' >.gitignore; touch walrus-built.o; echo ${PNG} | base64 -d >pixel.png
    git add . && git commit -qm First && git rev-parse HEAD
    git checkout -qb topic; echo two >>notes.txt; git commit -qam Second; echo not-committed >>notes.txt`);
  return { ...workspace, base };
}
