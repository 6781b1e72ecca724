#!/bin/sh
# Prints a topic page by page, following the cursors. Needs jq.
# usage: pages.sh TOPIC [QUERY] [FLAGS...]
set -eu
messages=$(mktemp)
trap 'rm -f "$messages"' EXIT

cursor=
while :; do
    # Status 3 is a partial page, whose cursor continues from where it stopped.
    klane read "$@" -n 1000 -o json ${cursor:+--cursor "$cursor"} 2> "$messages" || [ $? -eq 3 ] || {
        cat "$messages" >&2
        exit 2
    }
    jq -c 'select(.type == "summary") | .gaps[]' "$messages" >&2
    cursor=$(jq -r 'select(.type == "summary") | .next // empty' "$messages")
    [ -n "$cursor" ] || break
done
