# shellcheck shell=sh disable=SC2154
# Runs as the container's root, so that commands under sudo and outside a session trust the gate's authority too.
# In: gate_authority. It changes nothing in a container whose files are read-only.

PATH=/usr/sbin:/usr/bin:/sbin:/bin
first_line=$(printf '%s\n' "$gate_authority" | sed -n 2p)
for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem; do
  [ ! -s "$bundle" ] || grep -qF -e "$first_line" "$bundle" || printf '\n%s\n' "$gate_authority" >>"$bundle"
done
# An update of the system's certificates makes the bundle again from these folders.
for folder in /usr/local/share/ca-certificates /etc/pki/ca-trust/source/anchors; do
  [ ! -d "$folder" ] || printf '%s\n' "$gate_authority" >"$folder/codex-devpod-gate.crt"
done
if [ -d /etc/sudoers.d ] && [ ! -e /etc/sudoers.d/codex-devpod-gate ]; then
  umask 337
  echo 'Defaults env_keep += "NODE_EXTRA_CA_CERTS SSL_CERT_FILE PIP_CERT REQUESTS_CA_BUNDLE MAVEN_OPTS GRADLE_OPTS"' \
    >/etc/sudoers.d/codex-devpod-gate
fi
