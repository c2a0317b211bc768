# Completion for bash. Commands and options come from --help, and names from --list.
# shellcheck shell=bash

_tracewitness_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# $1 is the option's line in --help.
_tracewitness_argument() {
	local choices='(([a-z_]+, )+[a-z_]+) or ([a-z_]+)$'

	case $1 in
	*=EVENT\ * | *=BEGIN\ *) _tracewitness_offer "$("$program" --list events 2>/dev/null)" ;;
	*=CLOCK\ *) _tracewitness_offer "$("$program" --list clocks 2>/dev/null)" ;;
	*=OPTION\ *) _tracewitness_offer "$("$program" --list options 2>/dev/null)" ;;
	*--instance=*) _tracewitness_offer "$("$program" --list instances 2>/dev/null)" ;;
	*=MODE\ *) _tracewitness_offer "stream overwrite discard" ;;
	*=FILE*) _filedir ;;
	*=DIR\ *) _filedir -d ;;
	*=USER\ *) _tracewitness_offer "$(compgen -u)" ;;
	*=PID*) _pids ;;
	*) [[ $1 =~ $choices ]] && _tracewitness_offer "${BASH_REMATCH[1]//,/} ${BASH_REMATCH[3]}" ;;
	esac
	__ltrim_colon_completions "$cur"
}

_tracewitness() {
	local cur prev words cword split program help options line i
	_init_completion -s -n : || return
	program=${words[0]/#\~\//$HOME/}

	if ((cword == 1)) || [[ ${words[1]} == -* ]]; then
		help=$("$program" --help 2>/dev/null)
		if [[ $prev == --list ]]; then
			_tracewitness_offer "events clocks options instances"
		elif ((cword == 1)); then
			_tracewitness_offer "--help $(sed -n 's/^  \([a-z-]\{2,\}\).*/\1/p' <<<"$help")"
		fi
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		_command_offset $((i + 1))
		return
	done

	help=$(ARGP_HELP_FMT=rmargin=1000 "$program" "${words[1]}" --help 2>/dev/null)
	options=$(grep -E '^ +-' <<<"$help")
	[[ ${words[cword - 2]} == --pair || $prev == --pair=* ]] && [[ $cur != -* ]] && prev=--pair
	if [[ $prev =~ ^--?[A-Za-z-]+$ ]]; then
		line=$(grep -m1 -E -- "^ +($prev, --[a-z-]+|(-[^ ]+, )*$prev)=" <<<"$options")
		[[ $split == true && ! $line ]] && line=$(grep -m1 -F -- "${prev}[=" <<<"$options")
	fi
	if [[ $line ]]; then
		_tracewitness_argument "$line"
	elif [[ $cur != -* && $help == *'BUNDLE|FILE'* ]]; then
		_filedir
	else
		_tracewitness_offer "$(grep -oE '^ +(-[^ ]+, )*--[a-z-]+' <<<"$options" | grep -oE -- '--[a-z-]+')"
	fi
}

complete -F _tracewitness tracewitness
