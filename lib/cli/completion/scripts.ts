import { usageFailure } from '../../system/errors.ts';
import type { Definition, Invocation } from '../command.ts';

// Each script only hands the line to `codex-devpod __complete`, so none of them goes out of date.

const BASH = String.raw`_codex_devpod() {
  local line paths='' word=$2
  COMPREPLY=()
  {
    IFS= read -r paths
    while IFS=$'\t' read -r line _; do COMPREPLY+=("$line"); done
  } < <(codex-devpod __complete "@{COMP_LINE:0:COMP_POINT}" "$word" 2>/dev/null)
  case $paths in files) paths=-f ;; folders) paths=-d ;; *) return 0 ;; esac
  while IFS= read -r line; do COMPREPLY+=("$line"); done < <(compgen "$paths" -- "$word")
}
complete -o filenames -F _codex_devpod codex-devpod
`;

const ZSH = String.raw`#compdef codex-devpod
_codex-devpod() {
  local line result=1
  local -a lines described
  lines=("@{(@f)$(codex-devpod __complete "@{(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)}")
  for line in "@{(@)lines[2,-1]}"; do
    described+=("@{@{@{@{line%%$'\t'*}//\\/\\\\}//:/\\:}}@{@{line#*$'\t'}:+:}@{line#*$'\t'}")
  done
  _describe -V codex-devpod described && result=0
  [[ $lines[1] == (files|folders) ]] && compset -P '--[^=]#='
  case $lines[1] in
    files) _files && result=0 ;;
    folders) _path_files -/ && result=0 ;;
  esac
  return result
}
if [[ $funcstack[1] == _codex-devpod ]]; then _codex-devpod "$@"; else compdef _codex-devpod codex-devpod; fi
`;

const FISH = String.raw`function __codex_devpod
    set -l lines (codex-devpod __complete (commandline --current-process --cut-at-cursor | string collect) 2>/dev/null)
    string join \n -- $lines[2..-1]
    set -l word (commandline --current-token --cut-at-cursor)
    set -l option (string match --regex -- '^--[^=]*=' $word; or echo)
    set word (string replace --regex -- '^--[^=]*=' '' $word)
    set -l paths
    switch "$lines[1]"
        case files
            set paths (__fish_complete_path "$word")
        case folders
            set paths (__fish_complete_directories "$word" Folder)
    end
    string join \n -- "$option"$paths
end
complete --command codex-devpod --no-files --keep-order --arguments '(__codex_devpod)'
`;

const SCRIPTS = new Map(Object.entries({ bash: BASH, zsh: ZSH, fish: FISH }));

export const command: Definition = {
  mostOperands: 1,
  completes: [[...SCRIPTS.keys()]],
  toleratesBadSettings: true,
  run,
};

function run({ operands: [shell = ''] }: Invocation): void {
  const script = SCRIPTS.get(shell.toLowerCase());
  if (!script)
    throw usageFailure('completion needs a shell: bash, zsh or fish.', 'Try `codex-devpod completion bash`.');
  // The shells' `${` is written `@{` above, where JavaScript would take it for its own.
  process.stdout.write(script.replaceAll('@{', '${'));
}
