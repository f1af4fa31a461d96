# shellcheck shell=sh disable=SC2034,SC2154,SC3013,SC3067
# Makes a shell's session folder, if possible where programs can run. It is removed when this script ends.

make_session() {
  session=$1/codex-devpod-shell.$tag
  mkdir -m 700 "$session" || return
  : >"$session/pid" && chmod 700 "$session/pid" && test "$2" "$session/pid" && return
  rm -rf "$session"
  return 1
} 2>/dev/null

for need in -x -w; do
  for base in "${TMPDIR:-/tmp}" /var/tmp "${HOME-}" /dev/shm; do
    make_session "$base" "$need" && break 2
    session=
  done
done
if [ -z "$session" ]; then
  echo 'None of /tmp, /var/tmp, /dev/shm and the home folder is writable.' >&2
  exit 1
fi
trap 'rm -rf "$session"' EXIT
trap exit HUP PIPE TERM

# Folders of shells that ended with their container may hold forwarded keys. A live one is held open by its keeper.
[ -d /proc/self/fd ] && exec 4<"$session" && machine=$(uname -n) && echo "$$ $machine" >"$session/keeper" &&
  for other in "$base"/codex-devpod-shell.*; do
    [ -O "$other" ] && read -r other_keeper other_machine <"$other/keeper" && [ "$other_machine" = "$machine" ] &&
      [ ! "/proc/$other_keeper/fd/4" -ef "$other" ] && rm -rf "$other"
  done 2>/dev/null
