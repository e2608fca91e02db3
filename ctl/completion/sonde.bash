# shellcheck shell=bash
# Completion for bash.  sonde itself knows the words.
_sonde() {
	local typed=${COMP_LINE:0:COMP_POINT} words word
	read -ra words <<<"$typed"
	[[ $typed != *[[:blank:]] ]] || words+=("")
	word=${words[-1]}
	mapfile -t COMPREPLY < <("$1" --complete "${words[@]:1}" 2>/dev/null)
	[[ ${COMPREPLY[0]-} != *[=:] ]] || compopt -o nospace 2>/dev/null
	# Bash replaces only what follows the last = or :.
	COMPREPLY=("${COMPREPLY[@]#"${word%"${word##*[=:]}"}"}")
}
complete -o default -F _sonde sonde
