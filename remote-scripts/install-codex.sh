# shellcheck shell=sh disable=SC2154
# Reads a compressed Codex package from stdin, then verifies, probes and publishes it.
name=$codex_version-$codex_machine
versions=$place/versions

fail() {
  report failed "$@"
  exit 1
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi
}

# Keeps this version, the other that was used last, and any that is running.
prune() {
  previous=''
  for old in "$versions"/*-"$codex_machine"; do
    [ "$old" != "$versions/$name" ] || continue
    # shellcheck disable=SC3013
    if [ -z "$previous" ] || ! [ "$previous/used" -nt "$old/used" ]; then previous=$old; fi
  done
  for old in "$versions"/*-"$codex_machine"; do
    [ "$old" = "$versions/$name" ] || [ "$old" = "$previous" ] || is_running "$old/bin/codex" || mv "$old" "$draft/"
  done
}

# Removes the drafts of installs that were killed outright. An install under way keeps writing to its draft.
for old in "$place"/draft.*; do
  [ -d "$old" ] && recent=$(find "$old" -mmin -10) && [ -z "$recent" ] && rm -rf "$old"
done 2>/dev/null

draft=''
trap '[ ! -d "$draft" ] || rm -rf "$draft"' EXIT
trap 'exit 1' HUP INT TERM PIPE
draft=$(mktemp -d "$place/draft.XXXXXX" 2>&1) || fail write "$draft"
package=$draft/$name
errors=$({ mkdir -p "$versions" "$package" && mkfifo "$draft/copy"; } 2>&1) || fail write "$(echo "$errors" | one_line)"

# The checksum is taken while the archive is unpacked, so it adds no wait. Nothing is run before it matches.
output=$({
  sha256 <"$draft/copy" &
  gzip -dc | tee "$draft/copy" | { (cd "$package" && tar -xmof -) && cat >/dev/null; }
  status=$?
  wait
  exit "$status"
} 2>&1)
status=$?
case $status:$output in
  0:*"$checksum"*) ;;
  *"$checksum"*) fail write "$(echo "$output" | sed "/$checksum/d" | one_line)" ;;
  *) fail damaged "$(echo "$output" | one_line)" ;;
esac

reject() {
  printf %s "$1" >"$place/rejected-$checksum"
  fail probe "$1" "$place/rejected-$checksum"
}
probe "$package/bin/codex" || reject "$answer"
[ "${answer%%+*}" = "codex-cli $codex_version" ] || reject "it calls itself $answer"
rm -f "$place/rejected-$checksum"

# A broken rg would hide the workspace's own, and make every search come back empty.
echo needle >"$draft/haystack"
if [ "$("$package/codex-path/rg" --no-config needle "$draft/haystack" 2>/dev/null)" != needle ]; then
  rm -f "$package/codex-path/rg"
  command -v rg >/dev/null || report no-rg ''
fi

true >"$package/used"
if [ -e "$versions/$name" ] && ! probe "$versions/$name/bin/codex"; then mv "$versions/$name" "$draft/broken"; fi
# One rename publishes it. That fails if another run got there first, whose copy is as good.
errors=$(mv "$package" "$versions/" 2>&1) || [ -x "$versions/$name/bin/codex" ] || fail write "$errors"
prune 2>/dev/null
report installed "$versions/$name/bin/codex"
