# shellcheck shell=sh disable=SC2034,SC2154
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
