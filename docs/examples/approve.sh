#!/bin/sh
# Streams a turn and approves each gate that it stops at. Needs curl and jq.
#   PARLEY_URL=http://127.0.0.1:8080 PARLEY_TOKEN=… sh approve.sh "Archive the acme customers"
set -eu
events=$(mktemp)
trap 'rm "$events"' EXIT

post() {
  curl -sSN "$PARLEY_URL/api/ai/aurabot/$1" -H "Authorization: Bearer $PARLEY_TOKEN" \
    -H 'Content-Type: application/json' -d "$2" | tee "$events"
}

# Prints a field of the last stream's event with the given name.
field() {
  sed -n "/^event: $1\$/{n;s/^data: //p;}" "$events" | jq -r ".$2"
}

post chat/stream "$(jq -n --arg message "$1" '{message: $message}')"
while [ "$(field done status)" = pending ]; do
  post execute "{\"pendingTurnId\": \"$(field confirm_required pendingTurnId)\", \"confirmed\": true}"
done
[ "$(field done status)" = success ]
