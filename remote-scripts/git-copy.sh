# shellcheck shell=sh disable=SC2154,SC2317
# More functions for git-exchange.sh, which make a task's copy of a repository and read its work.

# Replaces whatever is at the git directory's place with a repository that has the hash function $1.
create_copy() {
  [ -n "$git_program" ] || { echo no-git && exit; }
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
  mkdir -p "$GIT_DIR/tips" && chmod -R a+rX "$GIT_DIR" && true >"$GIT_DIR/tips/$1"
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

# Prints HEAD, and on the same line the commit that is being merged into it.
print_position() {
  head=$(git rev-parse --verify 'HEAD^{commit}') || exit
  echo "$head $(git rev-parse --quiet --verify 'MERGE_HEAD^{commit}')"
}

# Prints the tree of all files that are not ignored, and then a line on each one that is left out. The index is left
# alone. $1 and $2 are the most bytes and files that may be new, and each `.gitmodules` comes from the commit $3, if
# that is given. The input has index entries that count in place of what is there.
print_files() {
  cat >"$scratch/entries" && rm -f "$scratch/files" || exit
  [ ! -e "$GIT_DIR/index" ] || cp -p "$GIT_DIR/index" "$scratch/files" || exit
  drop_links_to_nested_repositories && list_changed || exit
  if tr '\0\n' '\n?' <"$scratch/changed" | grep -q '/$'; then open_nested_repositories && list_changed || exit; fi
  xargs -0 ls -dnq -- <"$scratch/changed" 2>/dev/null |
    awk -v bytes="$1" -v files="$2" '{ sum += $5 } END { exit sum > bytes ? 1 : NR > files ? 2 : 0 }'
  case $? in 1) echo too-large && return ;; 2) echo too-many && return ;; esac
  with_index files -c core.safecrlf=false add --all --ignore-errors 2>"$scratch/refused"
  case $? in 0) true >"$scratch/refused" ;; 1) ;; *) fail "$(cat "$scratch/refused")" ;; esac
  ! grep -q -e 'No space left' -e 'quota' -e 'insert into database' "$scratch/refused" || fail "$(cat "$scratch/refused")"
  [ -z "$3" ] || with_index files reset --quiet "$3" -- ':(glob,icase)**/.gitmodules' || exit
  [ ! -s "$scratch/entries" ] || with_index files update-index -z --index-info <"$scratch/entries" || exit
  [ ! -d "$GIT_DIR/rebase-merge" ] || echo 'what the rebase that is under way has yet to replay' >>"$scratch/unread"
  with_index files write-tree --missing-ok && cat "$scratch/unread" "$scratch/refused" | head -n 10
}

list_changed() {
  with_index files ls-files -z --others --modified --exclude-standard >"$scratch/changed"
}

# Git takes a folder with a repository in it for a link to a commit, and the files would be lost.
drop_links_to_nested_repositories() {
  git config --file .gitmodules --null --get-regexp '\.path$' 2>/dev/null | tr '\0' '\n' >"$scratch/submodules"
  with_index files ls-files -z --stage | tr '\0\n' '\n\001' | grep -a '^160000 ' | cut -f 2- |
    while IFS= read -r line; do
      folder=$(printf '%s/' "$line" | tr '\001' '\n')
      if [ -e "$folder.git" ] && ! grep -qxF -e "$line" "$scratch/submodules"; then
        printf '%s\0' "${folder%/}"
      elif [ -n "$(ls -A -- "$folder")" ] && ! tr '\0' '\n' <"$scratch/entries" | cut -f 2- | grep -qxF -e "$line"; then
        printf '%s is a submodule of which only the id of its commit is taken\n' "$line" >&3
      fi
    done >"$scratch/links" 3>"$scratch/unread"
  [ ! -s "$scratch/links" ] || with_index files update-index -z --force-remove --stdin <"$scratch/links"
}

# Git takes a folder with a repository in it for a plain one once the index has an entry in it.
open_nested_repositories() {
  empty=$(git hash-object --stdin </dev/null) || exit
  while
    with_index files -c core.quotePath=true ls-files --others --exclude-standard |
      sed -n "s,^\\(.*\\)/\\(\"*\\)\$,100644 $empty	\\1/$scratch_id\\2,p" >"$scratch/nested"
    [ -s "$scratch/nested" ] && ! cmp -s "$scratch/nested" "$scratch/opened"
  do
    with_index files update-index --index-info <"$scratch/nested" && mv "$scratch/nested" "$scratch/opened" || exit
  done
  rm -f "$scratch/opened"
}

# Counts the files and folders that differ between $1 and $2. A few small objects can stand for a tree of any size, so
# the count stops at $3.
count_changes() {
  with_index none diff-tree -r -t --name-only --no-renames "$1" "$2" | head -n "$3" | wc -l
}

# Prints the size of all objects, and then the id and the size that each Git LFS pointer among them names.
weigh_objects() {
  git cat-file --batch-all-objects --unordered --batch-check >"$scratch/objects" || exit
  awk '{ sum += $3 } END { printf "%.0f\n", sum }' "$scratch/objects"
  awk '$2 == "blob" && $3 > 120 && $3 < 1024 { print $1 }' "$scratch/objects" | git cat-file --batch |
    grep -a -A 1 '^oid sha256:' || :
}

# Makes a commit by the name $1 and the address $2. The message is the input, and the rest is for `commit-tree`.
commit_as() {
  export GIT_AUTHOR_NAME="$1" GIT_AUTHOR_EMAIL="$2" GIT_COMMITTER_NAME="$1" GIT_COMMITTER_EMAIL="$2"
  shift 2
  git commit-tree --no-gpg-sign "$@"
}
