/** What belongs to the process, by module, and what to use in its place. */
const INSTEAD = {
  process: {
    env: 'caller().env',
    cwd: 'caller().cwd',
    chdir: 'a cwd option',
    argv: 'an argument',
    stdin: 'caller().stdio',
    stdout: 'caller().stdio',
    stderr: 'the functions of lib/system/dialog.ts',
  },
  path: { resolve: 'hostPath' },
  os: { homedir: 'homeFolder', tmpdir: 'temporaryFolder' },
};
const MODULES = {
  'node:process': 'caller()',
  'node:tty': 'the functions of lib/system/dialog.ts',
  'node:child_process': 'lib/system/processes.ts',
};

/** An ESLint rule: code reads the caller's variables, folder and terminal, and never those of the process. */
export const readsTheCaller = {
  create({ filename, report, sourceCode }) {
    const refuse = (node, name, instead) => report({ node, message: `Use ${instead} in place of ${name}.` });
    const checkMember = (node, owner, name) =>
      Object.hasOwn(INSTEAD[owner] ?? {}, name) && refuse(node, `${owner}.${name}`, INSTEAD[owner][name]);
    return {
      // Only the global `process` counts, since a child is often called that too.
      'Program:exit'(program) {
        const { set } = sourceCode.getScope(program);
        for (const { identifier } of set.get('process')?.references ?? []) {
          const { parent } = identifier;
          if (parent.type === 'MemberExpression' && !parent.computed)
            checkMember(parent, 'process', parent.property.name);
          else refuse(identifier, 'process', 'caller()');
        }
        for (const { identifier } of set.get('console')?.references ?? [])
          refuse(identifier, 'console', INSTEAD.process.stderr);
      },
      'MemberExpression[object.name=/^(path|os)$/]': (node) => checkMember(node, node.object.name, node.property.name),
      ImportSpecifier: (node) => checkMember(node, node.parent.source.value.replace('node:', ''), node.imported.name),
      'ImportDeclaration[importKind=value]'({ source }) {
        const isSpawner = source.value === 'node:child_process' && filename.includes('/lib/system/');
        if (Object.hasOwn(MODULES, source.value) && !isSpawner) refuse(source, source.value, MODULES[source.value]);
      },
      'Literal[value="/dev/tty"]': (node) => refuse(node, 'the terminal', MODULES['node:tty']),
    };
  },
};
