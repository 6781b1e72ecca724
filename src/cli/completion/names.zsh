    local names
    if names=$(KLANE_COMPLETE_LINE="${words[1,CURRENT-1]} $QIPREFIX$PREFIX" \
        "${words[1]/#\~/$HOME}" completions zsh 2> /dev/null); then
        compadd -- ${(f)names}
        return
    fi
