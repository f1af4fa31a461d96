# shellcheck shell=sh disable=SC2154
# Has the programs of a session trust the gate's authority, besides all that they trusted before.
# In: session, gate_authority (its certificate), gate_digest.

# The folder outlasts the session, as a server that was started in it may.
gate_folder=/tmp/.codex-devpod-trust-$(id -u)-$gate_digest
gate_system=
for gate_file in "${SSL_CERT_FILE-}" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem; do
  [ ! -s "$gate_file" ] || { gate_system=$gate_file && break; }
done
# A sandboxed command can put links in /tmp, so each file is written in the session's own folder and then moved.
if mkdir -p "$gate_folder" && [ ! -L "$gate_folder" ] && {
  printf '%s\n' "$gate_authority"
  cat "$gate_system" "${NODE_EXTRA_CA_CERTS-}" "${REQUESTS_CA_BUNDLE-}" 2>/dev/null || :
} >"$session/bundle.pem" && mv -f "$session/bundle.pem" "$gate_folder/"; then
  gate_file=$gate_folder/bundle.pem
  export NODE_EXTRA_CA_CERTS="$gate_file" SSL_CERT_FILE="$gate_file" PIP_CERT="$gate_file"
  # These replace a program's own list, so they need the system's in the bundle.
  [ -z "$gate_system" ] || export REQUESTS_CA_BUNDLE="$gate_file" CURL_CA_BUNDLE="$gate_file" \
    GIT_SSL_CAINFO="$gate_file" CARGO_HTTP_CAINFO="$gate_file"
  if gate_keytool=$(command -v keytool); then
    gate_store=$gate_folder/cacerts
    [ -s "$gate_store" ] || {
      cat "$(dirname "$(readlink -f "$gate_keytool")")/../lib/security/cacerts" >"$session/cacerts" &&
        printf '%s\n' "$gate_authority" |
        keytool -J-XX:-UsePerfData -importcert -noprompt -alias codex-devpod -keystore "$session/cacerts" -storepass changeit &&
        mv -f "$session/cacerts" "$gate_folder/"
    } >/dev/null 2>&1
    gate_option="-Djavax.net.ssl.trustStore=$gate_store -Djavax.net.ssl.trustStorePassword=changeit"
    [ ! -s "$gate_store" ] || export MAVEN_OPTS="$gate_option ${MAVEN_OPTS-}" GRADLE_OPTS="$gate_option ${GRADLE_OPTS-}"
  fi
fi
