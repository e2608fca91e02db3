# awk -v folder=DIR -f embed.awk DIR/index.html
# Prints the page with its style sheets and scripts inside it.
function embed(tag, name,    path, line, status) {
	path = folder "/" name
	print "<" tag ">"
	while ((status = (getline line <path)) > 0)
		print line
	if (status < 0) {
		print "cannot read " path >"/dev/stderr"
		exit 1
	}
	print "</" tag ">"
}

{ split($0, quoted, "\"") }
/<link rel="stylesheet" href=/ { embed("style", quoted[4]); next }
/<script src=/ { embed("script", quoted[2]); next }
{ print }
