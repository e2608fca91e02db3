# shellcheck shell=bash
# The eBPF programs of "sonde syscalls" on this kernel's verifier, and this architecture's calls.
log() { sonde syscalls --buffer-size=4M "$@"; }

log -o variety calls variety
log -o awkward calls awkward
unshare -pf --mount-proc sonde syscalls --buffer-size=4M -f -e lseek -o family calls family 200
