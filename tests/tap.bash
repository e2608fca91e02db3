# For the scripts that print TAP themselves.

# as_test NAME COMMAND...: one test, which shows what COMMAND printed only if it fails.
as_test() {
	local name=$1 printed
	shift
	if printed=$("$@" 2>&1); then
		echo "ok - $name"
		return
	fi
	echo "not ok - $name"
	tail -n 60 <<<"$printed" | sed 's/^/# /'
	return 1
}
