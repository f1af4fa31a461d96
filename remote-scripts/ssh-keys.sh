# shellcheck shell=sh disable=SC2154,SC2016
# OpenSSH looks only in the user's own ~/.ssh, which is not ours to change. So its commands are wrapped, to read a
# configuration that adds the copies in the session's folder to whatever the user has.
# In: session, with ssh/hosts, ssh/keys and ssh/known_hosts in it.

export CODEX_DEVPOD_SSH="$session/ssh"
mkdir "$session/bin"
{
  echo 'Include ~/.ssh/config'
  cat "$session/ssh/hosts"
  echo 'Host *'
  echo 'Include /etc/ssh/ssh_config'
  printf 'GlobalKnownHostsFile /etc/ssh/ssh_known_hosts "%s"\n' "$session/ssh/known_hosts"
  for ssh_key in "$HOME"/.ssh/id_* "$session"/ssh/keys/id_* "$session"/ssh/keys/*; do
    case $ssh_key in *.pub) ;; *) [ ! -f "$ssh_key" ] || printf 'IdentityFile "%s"\n' "$ssh_key" ;; esac
  done
} >"$session/ssh/config"
for ssh_program in ssh scp sftp; do
  ssh_original=$(command -v "$ssh_program") || continue
  ln -s "$ssh_original" "$session/ssh/$ssh_program"
  printf '#!/bin/sh\nexec "${0%%/*}/../ssh/%s" -F "${0%%/*}/../ssh/config" "$@"\n' "$ssh_program" >"$session/bin/$ssh_program"
  chmod 500 "$session/bin/$ssh_program"
done
PATH=$session/bin:$PATH
