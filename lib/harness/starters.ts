import type { TemplateFile } from './template.ts';

const AGENTS = `# Working in this project

## Commands

<!-- Replace each TODO. Until then, find the command in the README or the CI configuration. -->

- Set up: TODO
- Run one test file: TODO
- Run every test: TODO
- Lint and format: TODO

## Rules

- Read the code around a change first, and follow its style.
- Change only what the task needs. Mention other faults that you see, and leave them.
- Fix a bug by first writing a test that fails because of it. Never weaken a test to make it pass.
- Leave uncommitted work that is not yours as it is.
- Keep secrets out of files, commits and logs.
- Ask before adding a dependency, changing a public interface or deleting data.
- For work that will outlast one conversation, keep a plan as \`docs/PLANS.md\` describes, if there is that file.

## Before you finish

Run the tests and the linter, and correct the docs that your change outdates. Then say what changed, how you checked
it, and what you could not check.
`;

const PLANS = `# Plans

Write a plan for work that will outlast one conversation, or that is costly to undo. Save it as
\`docs/plans/NAME.md\`. Someone with only the repository and the plan must be able to carry on from it, so update it
with each step. When the work is done, move what is still true into the docs and delete the plan.

Start from this outline:

\`\`\`markdown
# NAME

## Goal

What a user can do afterwards that they cannot do now, and what is out of scope.

## Proof

The commands that show that it works, and what they should print.

## Steps

- [ ] A small step that leaves the tests passing, with the files that it touches.

## Decisions

Each choice, its reason, and the alternative that lost.

## Open questions

What is unknown or risky, and how to find out.
\`\`\`
`;

/** Files that are offered to a project that has none of that name. */
export const STARTERS: (TemplateFile & { purpose: string })[] = [
  { name: 'AGENTS.md', purpose: 'instructions that Codex reads in every conversation', text: AGENTS },
  { name: 'docs/PLANS.md', purpose: 'how to plan long tasks', text: PLANS },
].map(({ text, ...starter }) => ({ ...starter, mode: 0o666, bytes: Buffer.from(text) }));
