EXTRA_DIST += tests/guest

.PHONY: check-guest check-vmlinux check-systemd check-examples
check-guest: all
	$(srcdir)/tests/guest/run --build=.

check-vmlinux: all
	$(srcdir)/tests/guest/run --build=. vmlinux

check-systemd: all
	$(srcdir)/tests/guest/run --build=. systemd

check-examples: all
	$(srcdir)/tests/guest/run --build=. examples examples-vmlinux
