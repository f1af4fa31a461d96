# shellcheck shell=sh disable=SC2154,SC2317
# One side of the git exchange: the same script serves the host and the workspace. It reads a line of code and a number
# of bytes, runs the code on those bytes, and frames its output with the tag. A request that arrives in part never runs.
# In: tag, scratch_id, scratch_base (the folder to make a scratch folder in; empty for the usual one).

unset GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_NAMESPACE
export LC_ALL=C GIT_OPTIONAL_LOCKS=0 GIT_NO_LAZY_FETCH=1 GIT_ALLOW_PROTOCOL=none GIT_NO_REPLACE_OBJECTS=1
export GIT_AUTHOR_NAME=codex-devpod GIT_AUTHOR_EMAIL='' GIT_COMMITTER_NAME=codex-devpod GIT_COMMITTER_EMAIL=''
git_program=$(command -v git || "${SHELL:-sh}" -lc 'command -v git' </dev/null 2>/dev/null | tail -n 1)
scratch=${scratch_base:-${TMPDIR:-/tmp}}/codex-devpod-git.$scratch_id
reason='codex-devpod: exchanged'

git() {
  "$git_program" -c core.hooksPath=/dev/null -c core.fsmonitor= -c gc.auto=0 -c log.showSignature=false \
    -c core.filesRefLockTimeout=500 "$@"
}

# Runs git with the scratch file $1 for its index. Many commands load the index without needing it, which takes long in
# a large project, so those are given `none`.
with_index() (
  export GIT_INDEX_FILE="$scratch/$1"
  shift
  git "$@"
)

fail() {
  echo "$1" >&2
  exit 1
}

# Arguments: the git directory, the one that its worktrees share, the work tree, the seed and another folder for
# objects. The last three may be empty.
enter() {
  export GIT_DIR="$1"
  common=$2 seed=$4
  [ -z "$3" ] || export GIT_WORK_TREE="$3"
  [ -z "${5-}" ] || export GIT_OBJECT_DIRECTORY="$5"
  cd "${3:-/}" || exit
}

# Makes an empty repository with the hash function $1. What remains of a damaged one is moved into a folder inside it.
create() {
  mkdir -p "$GIT_DIR" || exit
  for entry in "$GIT_DIR"/*; do
    case ${entry##*/} in '*' | codex-devpod-* | modules) continue ;; esac
    mkdir -p "$GIT_DIR/codex-devpod-damaged.$$" && mv "$entry" "$GIT_DIR/codex-devpod-damaged.$$" || exit
  done
  GIT_DEFAULT_HASH=$1 GIT_DEFAULT_REF_FORMAT=files git init --quiet --template= || exit
  [ -z "${GIT_WORK_TREE-}" ] || git config --unset core.worktree
  mkdir -p "$GIT_DIR/hooks" "$GIT_DIR/info"
}

borrow_seed() {
  [ -d "$seed/objects" ] && [ ! -s "$common/objects/info/alternates" ] || return 0
  mkdir -p "$common/objects/info" && echo "$seed/objects" >"$common/objects/info/alternates"
}

# Prints a line for each fact, and then the configuration.
look() {
  [ -n "$git_program" ] || { echo no-git && return; }
  if [ ! -f "$GIT_DIR/HEAD" ] || [ ! -d "$common/objects" ] || [ ! -d "$common/refs" ]; then
    echo absent && return
  fi
  [ -z "$seed" ] || borrow_seed
  look_at_checkout >"$scratch/checkout" &
  git for-each-ref --format='ref %(objectname) %(refname) %(symref)' \
    refs/heads refs/tags refs/remotes refs/notes 2>"$scratch/warnings"
  listed=$?
  wait $! || exit
  # Git only warns of a broken ref, which would then pass for a deleted one.
  if [ "$listed" != 0 ] || grep -q 'broken ref' "$scratch/warnings"; then fail "$(cat "$scratch/warnings")"; fi
  cat "$scratch/checkout"
  if git show-ref --quiet --verify refs/stash; then git log -g --format='stash %H %gs' refs/stash -- || exit; fi
  [ ! -d "$common/worktrees" ] || git worktree list --porcelain | grep -e '^worktree ' -e '^branch '
  [ ! -f "$common/shallow" ] || sed 's/^/shallow /' "$common/shallow"
  [ ! -d "$common/lfs/objects" ] || echo lfs
  echo config
  git config --local --null --list
}

look_at_checkout() {
  if branch=$(git symbolic-ref --quiet HEAD); then
    echo "head $branch"
  else
    commit=$(git rev-parse --verify HEAD) && echo "head $commit" || exit
  fi
  [ -n "${GIT_WORK_TREE-}" ] || return 0
  echo "head-tree $(git rev-parse --quiet --verify 'HEAD^{tree}')"
  for mark in rebase-merge rebase-apply MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD sequencer index.lock; do
    [ ! -e "$GIT_DIR/$mark" ] || { echo "busy $mark" && return; }
  done
  if read_index; then
    echo "index $tree"
  else
    [ -n "$(git ls-files --unmerged)" ] && echo busy unmerged || exit
  fi
  if is_sparse; then
    echo "sparse $(git config --bool core.sparseCheckoutCone || echo false)"
    awk '{ print "sparse " $0 }' "$GIT_DIR/info/sparse-checkout"
  fi
}

is_sparse() {
  [ -f "$GIT_DIR/info/sparse-checkout" ] && [ "$(git config --bool core.sparseCheckout)" = true ]
}

# Sets `tree` to what is staged. It leaves the index's bytes in `seen`, and in `draft` an equal index that git may change.
# The copies keep its time, by which git tells which files it must read again.
read_index() {
  rm -f "$scratch/seen" "$scratch/draft" "$scratch/tree"
  if [ -e "$GIT_DIR/index" ]; then
    cp -p "$GIT_DIR/index" "$scratch/seen" || exit
    ln "$scratch/seen" "$scratch/draft" 2>/dev/null || cp -p "$scratch/seen" "$scratch/draft" || exit
  fi
  tree=$(with_index draft write-tree --missing-ok) && echo "$tree" >"$scratch/tree"
}

draft_holds() {
  [ -s "$scratch/tree" ] && read -r tree <"$scratch/tree" && [ "$tree" = "$1" ]
}

is_index_as_seen() {
  { [ ! -e "$GIT_DIR/index" ] && [ ! -e "$scratch/seen" ]; } || cmp -s "$GIT_DIR/index" "$scratch/seen"
}

# Each line of the input has an object and a prefix for `pack-objects`. Objects that are not here are left out.
pack() {
  git cat-file --batch-check='%(rest)%(objectname)' | grep -v ' missing$' |
    with_index none pack-objects --revs --stdout --quiet --delta-base-offset "$@"
}

# The commits in the arguments lack their parents. They count as shallow for this request, and for good after `keep_shallow`.
try_shallow() {
  { cat "$common/shallow" 2>/dev/null; printf '%s\n' "$@"; } | sort -u >"$scratch/shallow"
  export GIT_SHALLOW_FILE="$scratch/shallow"
}

keep_shallow() {
  (set -C && cat "$scratch/shallow" >"$common/shallow.lock") && mv -f "$common/shallow.lock" "$common/shallow"
}

# Changes the draft from the tree $1 to the tree $2. Entries that stay keep their flags and what git knows of the files.
draft_index() {
  draft_holds "$1" || read_index || exit
  rm -f "$scratch/tree"
  [ "$tree" = "$1" ] || fail 'The index has changed meanwhile.'
  with_index none -c core.quotePath=true diff-tree -r --no-renames --ignore-submodules=none "$1" "$2" \
    >"$scratch/changes" || exit
  sed 's/^:[0-7]* \([0-7]*\) [0-9a-f]* \([0-9a-f]*\) ./\1 \2/' "$scratch/changes" |
    with_index draft update-index --index-info && echo "$1 to $2" >"$scratch/tree"
}

# Changes the draft in the background, beside the rest of the request, to save `set_index` the time.
draft_index_meanwhile() {
  draft_index "$@" >/dev/null 2>&1 &
  trap wait EXIT
}

set_index() {
  draft_holds "$1 to $2" || draft_index "$@" || exit
  rm -f "$scratch/tree"
  refresh_draft
  # This is git's own protocol: make the lock file, fill it, and rename it.
  (set -C && true >"$GIT_DIR/index.lock") || exit
  if is_index_as_seen && cat "$scratch/draft" >"$GIT_DIR/index.lock" && mv -f "$GIT_DIR/index.lock" "$GIT_DIR/index"; then
    ! is_sparse || git sparse-checkout reapply
    return
  fi
  rm -f "$GIT_DIR/index.lock"
  fail 'The index has changed meanwhile, or could not be written.'
}

# A few commands take a file for modified until git has looked at it. A large index leaves that to `git status`, and so
# does a repository with a filter, which may be a program of the project's.
refresh_draft() {
  [ "$(wc -c <"$scratch/draft")" -lt 2000000 ] || return 0
  git config --name-only --get-regexp '^filter\.' | grep -qv '^filter\.lfs\.' && return
  with_index draft update-index -q --ignore-submodules --ignore-missing --refresh >/dev/null 2>&1
}

# Prints the tree that results from the tree $1 and the entries in the input.
edit_tree() {
  rm -f "$scratch/edited"
  with_index edited read-tree "$1" && with_index edited update-index -z --index-info &&
    with_index edited write-tree --missing-ok
}

# Changes HEAD from $1 to $2. Each is a branch's full name or a commit.
set_head() {
  [ "$(git symbolic-ref --quiet HEAD || git rev-parse --verify HEAD)" = "$1" ] || fail 'HEAD has changed meanwhile.'
  move="checkout: moving from ${1#refs/heads/} to ${2#refs/heads/}"
  case $2 in
    refs/*) git symbolic-ref -m "$move" HEAD "$2" ;;
    *) git update-ref --no-deref -m "$move" HEAD "$2" ;;
  esac
}

update_refs() {
  git update-ref --no-deref -m "$reason" --stdin
}

store_stash() {
  git update-ref --create-reflog -m "$2" refs/stash "$1^0"
}

drop_stash() {
  place=$(git rev-list -g refs/stash -- | grep -n "^$1") || return 0
  git reflog delete --updateref --rewrite "refs/stash@{$((${place%%:*} - 1))}" || exit
  [ -n "$(git rev-list -g -1 refs/stash -- 2>/dev/null)" ] || git update-ref -d refs/stash
}

# Gives the key $1 the values that follow, which may be none.
set_config() {
  key=$1
  shift
  git config --local --unset-all "$key" || [ $? = 5 ] || exit
  for value; do git config --local --add "$key" "$value" || exit; done
}

# $1 says whether the patterns in the input are for cone mode. Without it, the checkout is whole again.
set_sparse() {
  [ -n "$1" ] || { git sparse-checkout disable; return; }
  write_file "$GIT_DIR/info/sparse-checkout" &&
    git -c core.sparseCheckoutCone="$1" sparse-checkout init && git config --worktree core.sparseCheckoutCone "$1"
}

write_file() {
  mkdir -p "${1%/*}" && rm -f "$1.$$" && (set -C && cat >"$1.$$") && mv -f "$1.$$" "$1" && return
  rm -f "$1.$$"
  return 1
}

write_text() {
  printf %s "$2" | write_file "$1"
}

# The arguments are pairs of a folder and its branch. With these records, git refuses to check such a branch out twice.
set_other_worktrees() {
  rm -rf "$common"/worktrees/on-the-host-*
  while [ $# -gt 1 ]; do
    record=$common/worktrees/on-the-host-$(($# / 2))
    mkdir -p "$record" && printf '%s/.git\n' "$1" >"$record/gitdir" && printf 'ref: %s\n' "$2" >"$record/HEAD" &&
      echo ../.. >"$record/commondir" && echo 'on the host' >"$record/locked" || exit
    shift 2
  done
}

list_lfs() {
  find "$common/lfs/objects" ${seed:+"$seed/lfs/objects"} -type f 2>/dev/null | sed 's,.*/,,'
}

trap 'rm -rf "$scratch"' EXIT
trap exit HUP PIPE TERM
printf '%s' "$tag"
while read -r size request; do
  [ -d "$scratch" ] || (umask 077 && mkdir -p "$scratch") || exit
  input=/dev/null
  if [ "$size" != 0 ]; then
    input=$scratch/input
    head -c "$size" >"$input" && [ "$(wc -c <"$input")" -eq "$size" ] || exit
  fi
  (eval "$(printf %b "$request")") <"$input" 2>"$scratch/errors"
  status=$?
  printf '%s%s ' "$tag" "$status"
  [ "$status" = 0 ] || tail -c 2000 "$scratch/errors"
  printf '%s' "$tag"
done
