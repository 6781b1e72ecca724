#!/usr/bin/env bash
# Prints a group's lag whenever it changes, with no polling. Needs curl, jq and a running `klane serve`.
#     examples/updates.sh http://localhost:7092/api/clusters/prod billing
set -euo pipefail
cluster=${1:?give the URL of a cluster} group=${2:?give a group}
token=${KLANE_TOKEN:-$(< "${KLANE_DATA_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/klane}/api-token")}

# Through a pipe, since other users can see a command's arguments.
api() { curl -fsS -H @<(printf 'Authorization: Bearer %s' "$token") "$@"; }

show() {
    api "$cluster/groups/$(jq -rn --arg group "$group" '$group | @uri')" < /dev/null | jq -c '{name, state, lag}'
}

api -N "$cluster/updates" | while read -r field value; do
    case $field in
        event:) event=$value ;;
        data:)
            # After a resync, or a list that was cut short, anything may have changed.
            if [[ $event == resync ]] || jq -e --arg group "$group" '.truncated or (.groups | index($group))' <<< "$value" > /dev/null; then
                show
            fi
            ;;
    esac
done
