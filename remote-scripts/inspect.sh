# shellcheck shell=sh disable=SC2154
# Says who and where we are in a workspace. Changes nothing.
# In: directory.

if [ -n "$directory" ] && ! cd "$directory" 2>/dev/null; then
  report no-directory ''
  exit
fi
report place "$(id -un 2>/dev/null || id -u)" "$PWD" "$codex_machine"
