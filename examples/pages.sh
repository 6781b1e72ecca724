#!/bin/sh
# Prints a topic page by page, following the cursors. Needs jq. Exits with 3 if some records could not be read.
# usage: pages.sh TOPIC [QUERY] [FLAGS...]
set -eu
messages=$(mktemp)
trap 'rm -f "$messages"' EXIT
summary() { jq -cr "select(.type == \"summary\") | $1" "$messages"; }

cursor=
status=0
while :; do
    # Status 3 is a page with gaps.
    klane read "$@" -n 1000 -o json ${cursor:+--cursor "$cursor"} 2> "$messages" || [ $? -eq 3 ] || {
        cat "$messages" >&2
        exit 2
    }
    summary '.gaps[]' >&2
    # The cursor comes back to gaps of these three kinds. Any other is for good.
    [ -z "$(summary '.gaps[] | select(.reason | IN("timeout", "unavailable", "unchecked") | not)')" ] || status=3
    next=$(summary '.next // empty')
    [ -n "$next" ] || exit $status
    if [ "$next" = "$cursor" ]; then
        echo "The rest cannot be read now. To go on later, give klane read --cursor $next" >&2
        exit 3
    fi
    cursor=$next
done
