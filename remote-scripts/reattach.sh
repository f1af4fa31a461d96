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
# An attempt that the host gave up on may still arrive.
read -r latest <"$session/attempt" && [ "$latest" -lt "$attempt" ] || exit
echo "$attempt" >"$session/attempt"
stop_listed inward
stop_listed grace

# The old link's bytes are counted once exec-server has read them. Its output is drained, so that it keeps reading.
cat "$from_server" >/dev/null &
drain=$!
while [ -s "$session/counting" ] && is_latest_attempt; do sleep 0.02 || sleep 1; done 2>/dev/null
kill "$drain"
wait "$drain" 2>/dev/null
is_latest_attempt || exit
stop_listed outward

total=0
while read -r count; do total=$((total + count)); done <"$session/delivered"
report ready "$total"
exec 3<&0
attach
