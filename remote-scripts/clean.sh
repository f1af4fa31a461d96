# shellcheck shell=sh disable=SC2154
# Removes what no session uses from our folders in a workspace.
# In: codex_base; only_place, to clean that folder alone; dry_run.

discard() {
  kind=$1
  shift
  for entry; do
    [ -e "$entry" ] || continue
    kib=$(du -sk "$entry" | cut -f 1)
    if [ -n "$dry_run" ] || rm -rf "$entry"; then report removed "$kind" "$kib"; else report stuck "$entry"; fi
  done
}

is_live() {
  if read -r server <"$1/server" && [ -n "$server" ]; then
    kill -0 "$server"
  else
    # A session that is still starting has no server yet.
    [ -n "$(find "$1" -prune -mmin -2)" ]
  fi
}

clean_place() {
  is_busy='' is_shared='' is_starting=''
  for draft in "$1"/draft.*; do
    if [ -n "$(find "$draft" -mmin -10)" ]; then is_busy=1; else discard leftovers "$draft"; fi
  done
  # The folder's sessions may be another container's, whose process ids mean nothing here.
  for version in "$1"/versions/*; do is_running "$version/bin/codex" && is_shared=1; done
  for session in "$1"/sessions/*; do
    [ -d "$session" ] || continue
    if [ -n "$is_shared" ] || is_live "$session"; then
      is_busy=1
      [ -s "$session/server" ] || is_starting=1
    else
      discard leftovers "$session"
    fi
  done
  for version in "$1"/versions/*; do
    [ -d "$version" ] || continue
    if [ -n "$is_starting" ] || is_running "$version/bin/codex"; then
      report kept "${version##*/}"
    else
      discard codex "$version"
    fi
  done
  [ -z "$is_busy$is_shared" ] || return 0
  discard leftovers "$1/home" "$1/tmp" "$1"/adopted-* "$1"/rejected-*
  [ -n "$dry_run" ] || { rmdir "$1/versions" "$1/sessions"; rmdir "$1"; }
}

seen=''
clean_base() {
  for place in "$1"/codex-devpod.*; do
    case $seen in *"<$place>"*) continue ;; esac
    seen="$seen<$place>"
    codex_is_ours "$place" && clean_place "$place"
  done
  return 1
}

if [ -n "$only_place" ]; then clean_place "$only_place"; else codex_each_base clean_base; fi 2>/dev/null
report finished ''
