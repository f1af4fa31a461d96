# shellcheck shell=sh disable=SC2154
# Runs exec-server on this script's stdin and stdout, with a Codex home that holds no login.

export CODEX_HOME="$codex_place/home"
# Codex will not put its helpers below the temporary folder.
case $CODEX_HOME in "${TMPDIR:-/tmp}"/*) mkdir -p "$codex_place/tmp" && export TMPDIR="$codex_place/tmp" ;; esac

rm -rf "$session" &
report codex "$codex"
report ready "$PWD"
exec "$codex" exec-server --listen stdio
