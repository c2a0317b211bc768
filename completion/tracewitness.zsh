#compdef tracewitness
# Completion for zsh. Commands and options come from --help, and names from --list.

setopt localoptions extendedglob
local program=${(Q)words[1]/#\~\//$HOME/} help line flags flag argument action description
local -a questions specs match mbegin mend

_tracewitness_names() {
	local -a expl names=(${(f)"$($program --list ${@[-1]} 2>/dev/null)"})
	_wanted ${@[-1]} expl ${@[-1]} compadd -a names
}

if ((CURRENT == 2)) || [[ $words[2] == -* ]]; then
	for line in ${(f)"$($program --help 2>/dev/null)"}; do
		[[ $line == (#b)'  '([a-z]##)' '##(*) ]] && questions+=("$match[1]:$match[2]")
	done
	_arguments '(- 1)--help' '(- 1)--version' '(- 1)--list=:kind:(events clocks options instances)' \
		'1: :{_describe command questions}'
	return
fi

help=$(ARGP_HELP_FMT=rmargin=1000 $program $words[2] --help 2>/dev/null)
shift words
((CURRENT--))

local -i dashes=$words[(i)--]
if ((dashes < CURRENT)); then
	shift $dashes words
	((CURRENT -= dashes))
	_normal
	return
fi

# argp puts the description under a long list of flags.
for line in ${(f)${help//$'\n'' '(#c20,)/  }}; do
	[[ $line == (#b)' '##(-[^ ]##(' '[^ ]##)#)'  '' '#(*) ]] || continue
	flags=$match[1] description=$match[3] argument= action=' '
	[[ $flags == *=* ]] && argument=${flags##*=}
	case $argument in
	EVENT) action='_tracewitness_names events' ;;
	'BEGIN END') argument=BEGIN action='_tracewitness_names events:END:_tracewitness_names events' ;;
	CLOCK) action='_tracewitness_names clocks' ;;
	OPTION) action='_tracewitness_names options' ;;
	MODE) action='(stream overwrite discard)' ;;
	FILE*) action=_files ;;
	DIR) action='_files -/' ;;
	USER) action=_users ;;
	PID*) action='_sequence _pids' ;;
	*) [[ $description == (#b)(*': '|)(([a-z_]##', ')##[a-z_]##' or '[a-z_]##) ]] && action="(${${match[2]//,/}/ or / })" ;;
	esac
	[[ $flags == *--instance=* ]] && action='_tracewitness_names instances'
	for flag in ${(s:, :)flags}; do
		case $flag in
		-\?) continue ;;
		*\[=*) flag=${flag%%\[*}=- ;;
		*=*) flag=${flag%%=*}= ;;
		*) flag+=${argument:++} ;;
		esac
		specs+=("*${flag}[${description//(#m)[\[\]:]/\\$MATCH}]${argument:+:${argument%\]}:$action}")
	done
done
[[ $help == *'BUNDLE|FILE'* ]] && specs+=('1:bundle or trace:_files')
_arguments -s $specs
