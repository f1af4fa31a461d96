# shellcheck shell=sh disable=SC2154
# Joins a link, on descriptors 3 and 1, to exec-server's pipes. Either copy can be killed without harm: the host learns
# from `delivered` what to send again, and from the log what it missed.
# In: session, keeper, to_server, from_server, attempt, grace_seconds.

is_latest_attempt() {
  read -r latest <"$session/attempt" && [ "$latest" = "$attempt" ]
}

attach() {
  echo "$attempt" >"$session/attempt"
  echo yes >"$session/counting"
  (
    {
      cat <&3 &
      echo $! >"$session/inward"
    } | tee "$to_server" | wc -c >>"$session/delivered"
    true >"$session/inward" && true >"$session/counting" && is_latest_attempt || exit
    # The link has closed. The host removes `wanted` when it leaves for good; otherwise it may be back.
    [ ! -e "$session/wanted" ] || sleep "$grace_seconds"
    is_latest_attempt && kill "$keeper"
  ) >/dev/null 2>&1 &
  cat "$from_server" 2>/dev/null &
  echo $! >"$session/outward"
  wait $!
  ! is_latest_attempt || true >"$session/outward"
} 2>/dev/null

stop_listed() {
  for list; do
    read -r pid <"$session/$list" && kill "$pid"
  done
} 2>/dev/null
