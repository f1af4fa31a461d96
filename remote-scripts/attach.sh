# shellcheck shell=sh disable=SC2154
# Joins a link, on descriptors 3 and 1, to exec-server's pipes. Either copy can be killed without harm: the host learns
# from `delivered` what to send again, and from the log what it missed.
# In: session, keeper, to_server, from_server, attempt, grace_seconds.

is_latest_attempt() {
  read -r latest <"$session/attempt" && [ "$latest" = "$attempt" ]
}

# Remembers the last background job, so that another script can end it.
list_as() {
  echo $! >"$session/$1"
}

stop_listed() {
  read -r pid <"$session/$1" && true >"$session/$1" && kill "$pid"
} 2>/dev/null

copy_inward() {
  cat <&3 &
  list_as inward
  wait $!
  true >"$session/inward"
  stop_listed outward
  # While no one listens, commands go on until they have put 64 MB into the log.
  head -c 64000000 "$from_server" >/dev/null &
  list_as outward
}

attach() {
  echo "$attempt" >"$session/attempt"
  echo yes >"$session/counting"
  cat "$from_server" &
  list_as outward
  outward=$!
  (
    copy_inward | tee "$to_server" | wc -c >>"$session/delivered"
    true >"$session/counting" && is_latest_attempt || exit
    # The link has closed. The host removes `wanted` when it leaves for good; otherwise it may be back.
    [ ! -e "$session/wanted" ] || sleep "$grace_seconds"
    is_latest_attempt && kill "$keeper"
  ) >/dev/null &
  wait "$outward"
} 2>/dev/null
