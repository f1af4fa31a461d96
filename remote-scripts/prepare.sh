# shellcheck shell=sh disable=SC2154
# Checks that exec-server can start, and makes its session folder.
# In: codex, codex_place, tag.

[ -n "$codex" ] || exit
session=$codex_place/sessions/$tag
(umask 077 && mkdir -p "$session" "$codex_place/home") || exit
# The folder must be writable, since the files in it are how the session is ended.
if ! echo 0 2>/dev/null >"$session/attempt"; then
  rm -rf "$session"
  echo "The disk that holds $codex_place is full or read-only." >&2
  exit 1
fi
