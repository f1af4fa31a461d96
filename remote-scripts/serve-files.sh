# shellcheck shell=sh
# Runs Codex's app-server on stdio, only to search, watch and diff files. It has an empty home, no login and no model.

codex=$1
export CODEX_HOME="$2"
unset CODEX_SQLITE_HOME CODEX_EXEC_SERVER_URL CODEX_API_KEY CODEX_ACCESS_TOKEN OPENAI_API_KEY
# It starts in its home, so that it reads none of the project's settings.
mkdir "$CODEX_HOME" && cd "$CODEX_HOME" || exit
# Plugins, apps and the default provider would each fetch a catalog.
exec "$codex" app-server -c features.plugins=false -c features.apps=false -c analytics.enabled=false \
  -c 'model_provider="none"' -c 'model_providers.none={name="none",base_url="none:"}'
