# The commands that the README and the tutorial show after a prompt.

export SOURCE=$BATS_TEST_DIRNAME/../..

# shown_commands: those on standard input, as a script for root.
shown_commands() {
	sed -n 's/^    \$ \(sudo \)\?//p'
}

# This part of the README is played in a guest, and the rest on this machine.
export MACHINE_SECTION='/^## The whole machine/,/^## Cost/'
