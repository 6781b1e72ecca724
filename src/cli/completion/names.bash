    local names name
    if names=$(KLANE_COMPLETE_LINE=${COMP_LINE:0:COMP_POINT} KLANE_COMPLETE_WORD=$2 \
        "${1/#\~/$HOME}" completions bash 2> /dev/null); then
        COMPREPLY=()
        while IFS= read -r name; do
            [[ -z $name ]] || COMPREPLY+=("$name")
        done <<< "$names"
        compopt +o default +o bashdefault 2> /dev/null
        return 0
    fi
