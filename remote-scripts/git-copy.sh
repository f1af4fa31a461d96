# shellcheck shell=sh disable=SC2154,SC2317
# More functions for git-exchange.sh, which make a task's copy of a repository and read its work.

# Replaces whatever is at the git directory's place with a repository that has the hash function $1.
create_copy() {
  { [ -d "$GIT_DIR" ] && [ ! -L "$GIT_DIR" ]; } || rm -f "$GIT_DIR"
  create "$1" && borrow_seed || exit
  if [ "$GIT_DIR" != "$GIT_WORK_TREE/.git" ]; then
    rm -rf .git && printf 'gitdir: %s\n' "$GIT_DIR" >.git || exit
  fi
}

# The large files that the host had are sent, and any other stays a pointer.
use_lfs() {
  git lfs install --local --skip-repo >/dev/null 2>&1 || { echo no-lfs && return; }
  git config --local lfs.skipdownloaderrors true
}

# A store has an empty file for each commit whose history and large files are whole in it.
list_stored() {
  [ ! -d "$seed/tips" ] || ls "$seed/tips"
}

mark_stored() {
  mkdir -p "$GIT_DIR/tips" && true >"$GIT_DIR/tips/$1" && chmod -R a+rX "$GIT_DIR"
}

# Puts HEAD on the branch $1, or on none if that is empty, at the commit $2. The index gets the commit $3, and with the
# option -u in $4 so do the files. What $3 adds to $2 is left uncommitted.
set_position() {
  git -c checkout.workers=0 read-tree --reset ${4:+"$4"} "$3" || exit
  if [ -n "$1" ]; then
    git update-ref "$1" "$2" && git symbolic-ref HEAD "$1" || exit
  else
    git update-ref --no-deref HEAD "$2" || exit
  fi
  [ "$2" = "$3" ] || git reset --quiet --intent-to-add
}

# Prints HEAD, and the commit that is being merged into it. It fails if the repository is damaged after the commit $1.
print_position() {
  git rev-parse --verify 'HEAD^{commit}' && git ls-files --unmerged >/dev/null || exit
  with_index none rev-list --objects --quiet --missing=allow-promisor HEAD "^$1" || exit
  git rev-parse --quiet --verify 'MERGE_HEAD^{commit}' || :
}

# Prints the tree of all files that are not ignored, and leaves the index alone. $1 is the most bytes that may be new.
# The input has index entries that count in place of what is there.
print_files() {
  cat >"$scratch/entries" && rm -f "$scratch/files" || exit
  [ ! -e "$GIT_DIR/index" ] || cp -p "$GIT_DIR/index" "$scratch/files" || exit
  open_nested_repositories || exit
  with_index files ls-files -z --others --modified --exclude-standard | xargs -0 ls -dn -- . 2>/dev/null |
    awk -v most="$1" '{ bytes += $5 } END { exit bytes > most }' || { echo too-large && return; }
  with_index files add --all && with_index files update-index -z --index-info <"$scratch/entries" &&
    with_index files write-tree --missing-ok
}

# Git takes a folder with a repository in it for a link to a commit, and the files would be lost. It takes the folder
# for a plain one once the index has an entry in it.
open_nested_repositories() {
  git config --file .gitmodules --null --get-regexp '\.path$' 2>/dev/null | tr '\0' '\n' >"$scratch/submodules"
  with_index files -c core.quotePath=false ls-files --stage | sed -n 's/^160000 [0-9a-f]* [0-3].//p' |
    while IFS= read -r folder; do
      [ ! -e "$folder/.git" ] || grep -qxF -e "$folder" "$scratch/submodules" || printf '%s\n' "$folder"
    done >"$scratch/links"
  with_index files update-index --force-remove --stdin <"$scratch/links" || exit
  empty=$(git hash-object --stdin </dev/null) || exit
  while
    with_index files ls-files --others --exclude-standard |
      sed -n "s,^\\(.*\\)/\\(\"*\\)\$,100644 $empty	\\1/$scratch_id\\2,p" >"$scratch/nested"
    [ -s "$scratch/nested" ] && ! cmp -s "$scratch/nested" "$scratch/opened"
  do
    with_index files update-index --index-info <"$scratch/nested" && mv "$scratch/nested" "$scratch/opened" || exit
  done
  rm -f "$scratch/opened"
}

# Makes a commit by the name $1 and the address $2. The message is the input, and the rest is for `commit-tree`.
commit_as() {
  export GIT_AUTHOR_NAME="$1" GIT_AUTHOR_EMAIL="$2" GIT_COMMITTER_NAME="$1" GIT_COMMITTER_EMAIL="$2"
  shift 2
  git commit-tree --no-gpg-sign "$@"
}
