#!/usr/bin/env bats
# The manual: its commands work, its links lead somewhere, and every command has its page.

load helpers
load manual

@test "the commands of the tutorial and the README work, and find what they say" {
	need_root
	cp "$SOURCE"/doc/examples/* .
	shown_commands <"$SOURCE/doc/tutorial.md" >tutorial
	run -0 bash -e -o pipefail tutorial
	assert_line --regexp '^[0-9]+ +[0-9.]+ +find_item$'
	assert_line --regexp '^ +[0-9]+ +[0-9.]+ :.*while \(codes'
	assert_line --regexp ' -[0-9.]+% [ *] find_item$'
	assert_line --regexp '% +lock ledger_lock in shop-sorted$'
	assert_line --regexp '^4000 calls, '
	assert_line --partial 'openat(AT_FDCWD, "shop.conf", O_RDONLY) = -1 ENOENT'
	assert_line --regexp 'shop-sorted +ENOENT +"shop.conf"$'
	assert_line 'sales["front"] @count=2000 @min=0 @max=99 @sum=99000 @avg=49'
	assert_line --regexp '^  back +99000$'

	sed "${MACHINE_SECTION}d" "$SOURCE/README.md" | shown_commands >readme
	run -0 bash -e -o pipefail readme
	assert_line --partial 'see flames.html'
	assert_line --regexp '^clerk=0x'
}

@test "every link leads to a file, and the README leads to every page" {
	local page link
	for page in "$SOURCE"/*.md "$SOURCE"/doc/*.md; do
		while read -r link; do
			[ -e "${page%/*}/$link" ] || fail "$page links to $link"
		done < <(grep -oP '^(?!    ).*' "$page" | grep -oP '\]\(\K[\w./-]+\.(md|png)')
		[[ $page == */README.md ]] || grep -qF "(${page#"$SOURCE/"})" "$SOURCE/README.md" ||
			fail "the README does not lead to $page"
	done
}

@test "every command has a man page with its options, which formats without a warning" {
	need man man-db
	local command pages=${SONDE_MAN_PAGES:-$SONDE_BUILD/man}
	for command in $(sonde --complete ''); do
		MANWIDTH=200 man --warnings -l "$pages/sonde-$command".1* >page 2>warnings
		assert_equal "$(<warnings)" ''
		run cat page
		assert_line --regexp "^ +sonde-$command - "
		assert_output --partial "$(sonde --complete "$command" -- | head -n 1)"
	done
	man -l "$pages"/sonde.1* | grep -F 'sonde-report(1)'
}

# bash_offers LINE
bash_offers() {
	# shellcheck disable=SC2016 # for the inner shell
	bash -c '. "$1"; COMP_LINE=$2 COMP_POINT=${#2}; _sonde sonde; echo "${COMPREPLY[*]}"' \
		- "$SOURCE/ctl/completion/sonde.bash" "$1"
}

@test "bash completes commands, flags and event names, and leaves files to itself" {
	assert_equal "$(bash_offers 'sonde re')" 'record report'
	assert_equal "$(bash_offers 'sonde record --dur')" '--duration='
	assert_equal "$(bash_offers 'sonde record -e cpu-cl')" cpu-clock
	assert_equal "$(bash_offers 'sonde stat --event=cpu-clock,page-f')" cpu-clock,page-faults
	assert_equal "$(bash_offers 'sonde record -- ls --d')" ''
}

@test "zsh completes them at a terminal" {
	need zsh zsh
	need tmux tmux
	cat >.zshrc <<-EOT
		fpath=("$SOURCE/ctl/completion" \$fpath)
		autoload -U compinit && compinit -u -D
		PS1='ready> '
	EOT
	screen_has() { tmux -S socket capture-pane -p | grep -F "$1"; }
	tmux -S socket -f /dev/null new-session -d "ZDOTDIR=$PWD PATH='$PATH' zsh -d" 3>&-
	wait_until screen_has 'ready>'
	tmux -S socket send-keys 'sonde rec' Tab --even Tab cpu-cl Tab
	wait_until screen_has 'sonde record --event=cpu-clock' || { tmux -S socket kill-server && false; }
	tmux -S socket kill-server
}
