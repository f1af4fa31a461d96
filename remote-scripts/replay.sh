# shellcheck shell=sh disable=SC2154
# Prints exec-server's output from the offset `from`, out of the session's log, provided that it reaches `marker`.

missed() {
  set -- "$session"/log.*
  while [ $# -gt 1 ] && [ "${2##*.}" -le "$from" ]; do shift; done
  [ "${1##*.}" -le "$from" ] && tail -c "+$((from - ${1##*.} + 1))" "$1" && shift && cat /dev/null "$@"
}

# `wanted` is removed when a full disk has left a gap in the log, and the session then cannot be resumed.
if [ -e "$session/wanted" ] && missed | grep -qF "$marker"; then
  report ready
  missed
else
  kill "$keeper"
  report gone
fi
