# shellcheck shell=sh disable=SC2154
# Reports the machine and every Codex that works on it. Changes nothing.
survey_under() {
  for place in "$1"/codex-devpod.*; do
    codex_is_ours "$place" || continue
    for codex in "$place"/versions/*-"$codex_machine"/bin/codex; do
      [ -x "$codex" ] && probe "$codex" && report working "$codex" "$answer" "$place"
    done
    for record in "$place"/rejected-*; do
      [ -f "$record" ] && report rejected "${record##*-}" "$record" "$(cat "$record")"
    done
  done
  return 1
}

[ -n "$codex_given" ] || codex_each_base survey_under

# The host's copies, in a container that mounts them.
if [ -z "$codex_given$codex_base" ] && [ -d "$codex_shared" ]; then
  report shared
  for codex in "$codex_shared"/*/bin/codex; do
    [ -x "$codex" ] && probe "$codex" && report working "$codex" "$answer"
  done
fi

case $codex_given in
  /*) codex=$codex_given ;;
  \~/*) codex=$HOME${codex_given#?} ;;
  *) codex=$(command -v "${codex_given:-codex}") ;;
esac
# A relative entry on PATH would point into the project.
if [ "${codex#/}" = "$codex" ] || [ ! -f "$codex" ]; then
  report unusable 'the workspace has no such program'
elif probe "$codex"; then
  report working "$codex" "$answer"
else
  report unusable "$answer"
fi

for tool in gzip tar tee mkfifo mktemp; do
  command -v "$tool" >/dev/null || report missing "$tool"
done
command -v sha256sum >/dev/null || command -v shasum >/dev/null || report missing sha256sum
report machine "$codex_machine" "$(id -u)@$(uname -n):${HOME-}"
