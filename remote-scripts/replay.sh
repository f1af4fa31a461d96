# shellcheck shell=sh disable=SC2154
# Prints exec-server's output from the offset `from`, out of the session's log.

set -- "$session"/log.*
while [ $# -gt 1 ] && [ "${2##*.}" -le "$from" ]; do shift; done
[ "${1##*.}" -le "$from" ] || exit
report ready
tail -c "+$((from - ${1##*.} + 1))" "$1" && shift && cat /dev/null "$@"
rm -f "$session/hold"
