# shellcheck shell=sh disable=SC2154
# Checks that exec-server can start, and makes its session folder.
# In: codex, codex_place, directory, tag.

[ -n "$codex" ] || exit
if [ -n "$directory" ] && ! cd "$directory" 2>/dev/null; then
  report no-directory
  exit
fi
session=$codex_place/sessions/$tag
(umask 077 && mkdir -p "$session" "$codex_place/home") || exit
