# shellcheck shell=sh disable=SC2154
# Joins a new link to a running session, after ending the old link's copies.

if ! is_alive; then
  rm -rf "$session"
  report gone
  exit
fi
if [ ! -e "$session/wanted" ]; then
  kill "$keeper"
  report gone
  exit
fi

pause() {
  sleep 0.02 || sleep 1
} 2>/dev/null

take_over() {
  read -r latest <"$session/attempt" && [ "$latest" -lt "$attempt" ] || return
  echo "$attempt" >"$session/attempt"

  # The old link's bytes are counted once exec-server has read them. Its output is drained, so that it keeps reading.
  cat "$from_server" >/dev/null &
  drain=$!
  while [ -s "$session/counting" ]; do
    stop_listed inward
    pause
  done
  kill "$drain"
  wait "$drain" 2>/dev/null
  stop_listed outward
  stop_listed grace

  total=0
  while read -r count; do total=$((total + count)); done <"$session/delivered"
  report ready "$total"
  attach
}

# An attempt that the host gave up on may still arrive, even together with a later one. So attempts take turns, by
# creating the file `joining`. A closed link must not end one in the middle of its turn, neither by SIGPIPE nor by an
# engine that kills the command, which is why this is a subshell.
exec 3<&0
(
  trap : PIPE
  until (set -C && true >"$session/joining") 2>/dev/null; do
    [ -e "$session/joining" ] || exit
    pause
  done
  take_over
  rm -f "$session/joining"
  wait 2>/dev/null
) &
wait
