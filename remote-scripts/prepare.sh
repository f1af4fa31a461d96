# shellcheck shell=sh disable=SC2154
# Checks that exec-server can start, and makes its session folder.
# In: codex, codex_place, tag.

[ -n "$codex" ] || exit
session=$codex_place/sessions/$tag
(umask 077 && mkdir -p "$session" "$codex_place/home") || exit
