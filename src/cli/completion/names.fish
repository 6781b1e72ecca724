
function __klane_names
    set -l program (commandline -opc)[1]
    command -q -- $program; or set program klane
    set -lx KLANE_COMPLETE_LINE (commandline -pc | string collect)
    $program completions fish 2>/dev/null
end

function __klane_flag
    complete -c klane -n '__klane_names >/dev/null' -x -a '(__klane_names)' $argv
end

complete -c klane -n '__klane_names >/dev/null' -f -a '(__klane_names)'
