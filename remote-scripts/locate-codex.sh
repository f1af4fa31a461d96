# shellcheck shell=sh disable=SC2034,SC2154
codex_locate_under() {
  for codex_place in "$1"/codex-devpod.*; do
    codex_is_ours "$codex_place" || continue
    codex=$codex_place/versions/$codex_version-$codex_machine/bin/codex
    if [ -z "$codex_given" ] && [ -x "$codex" ]; then
      true >"${codex%/bin/codex}/used" || :
      return 0
    fi
    # A Codex that we did not install counts while its file is unchanged.
    { IFS= read -r codex_asked && IFS= read -r codex && IFS= read -r codex_listing; } \
      <"$codex_place/adopted-$codex_version-$codex_machine" &&
      [ "$codex_asked" = "$codex_given" ] && [ "$(LC_ALL=C ls -lLi "$codex")" = "$codex_listing" ] && return 0
  done
  return 1
}

# A container that mounts the host's copy needs only a private folder. Where that is not plain, provisioning finds one.
codex_locate_shared() {
  codex=$codex_shared/$codex_version-$codex_machine/bin/codex
  [ -z "$codex_given$codex_base" ] && [ -x "$codex" ] || return
  set -- "${XDG_CACHE_HOME:-${HOME-}/.cache}"
  codex_place=$1/codex-devpod.$(id -u)
  codex_is_ours "$codex_place" && return
  # shellcheck disable=SC3067
  [ -z "${1##/*}" ] && mkdir -p "$1" && [ -O "$1" ] && mkdir -m 700 "$codex_place" && codex_is_ours "$codex_place"
}
{ codex_each_base codex_locate_under || codex_locate_shared; } 2>/dev/null || codex='' codex_place=''
