# Bash completion for jm and nodestatus. jm itself lists its commands and flags. Nothing here asks a
# manager, so Tab never waits for one and never starts the personal cluster.

# Adds each line of standard input that begins with the word being typed. Not compgen -W, which
# would expand a name like $(...).
_jm_offer() {
    local word
    while IFS= read -r word; do
        [[ $word == "$1"* ]] && COMPREPLY+=("$(printf %q "$word")")
    done
}

_jm_profiles() {
    "$1" profiles --json 2>/dev/null | sed -n 's/^    "name": "\(.*\)",$/\1/p'
}

_jm() {
    local jm=$1 current=$2 previous=$3 at=1 command words value
    COMPREPLY=()
    [[ ${COMP_WORDS[1]} == --profile ]] && at=3
    command=${COMP_WORDS[at]}

    if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        [[ $previous == -- && $current != */* ]] && _jm_offer "$current" < <(compgen -c -- "$current")
        return 0
    fi
    if [[ $previous == --profile || $command == profiles && $previous =~ ^(use|remove)$ ]]; then
        _jm_offer "$current" < <(_jm_profiles "$jm")
        return 0
    fi
    if ((COMP_CWORD == at)) || [[ $command == help ]]; then
        _jm_offer "$current" < <("$jm" help --words)
        return 0
    fi

    words=$("$jm" help --words "$command" 2>/dev/null) || return 0
    value=$(awk -v flag="$previous" '$1 == flag && /^--/ { print $2 }' <<<"$words")
    if [[ $value == STATE ]]; then
        _jm_offer "$current" < <(printf '%s\n' waiting running succeeded failed cancelled skipped)
    elif [[ -n $value ]]; then
        return 0 # the shell offers files
    elif [[ $current == -* ]]; then
        _jm_offer "$current" < <(awk '/^--/ { print $1 }' <<<"$words")
    elif ((COMP_CWORD == at + 1)); then
        _jm_offer "$current" < <(sed -n 's/^action //p; s/^operands JOB.*/last/p' <<<"$words")
    fi
    return 0
}

_nodestatus() {
    COMPREPLY=()
    case $3 in
    -infolevel) _jm_offer "$2" < <(seq 3) ;;
    -remotehost) _jm_offer "$2" < <(compgen -A hostname) ;;
    -profile) _jm_offer "$2" < <(_jm_profiles jm) ;;
    *) _jm_offer "$2" < <("$1" -help | awk '/^  -/ { print $1 }') ;;
    esac
    return 0
}

complete -o default -F _jm jm
complete -F _nodestatus nodestatus
