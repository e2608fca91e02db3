# shellcheck shell=bash
# The life of the Debian package and of its unit, under systemd.
install_package() {
	dpkg -i --force-depends /opt/sonde.deb 2>&1 | tail -n 5
}

# note_state FILE
note_state() {
	systemctl show sonde -p ActiveState -p UnitFileState -p Result -p MainPID >"$1"
	echo "Daemons=$(pgrep -x sonded | xargs)" >>"$1"
}

main_pid() {
	systemctl show sonde -P MainPID
}

# stored SPEC...: what the session has, without asking the daemon for the rest.
stored() {
	/usr/bin/sonde export --format=folded --session-dir=/var/lib/sonde "$@" |
		awk '{ sum += $NF } END { print sum + 0 }'
}

install_package
note_state installed
systemctl enable --now sonde
note_state enabled

# Longer than the daemon may hold the samples of idle CPUs.
sleep 30
stored tgid:0 >idle_samples
sleep 5
split 3000
sleep 6
stored comm:split >busy_samples
/usr/bin/sonde ctl --dump
stored comm:split >all_busy_samples

killed=$(main_pid)
kill -KILL "$killed"
for _ in {1..120}; do
	sleep 1
	[[ $(main_pid) =~ ^(0|$killed)$ ]] || break
done
note_state revived

echo 'SONDE_SETTINGS="--frequency=49"' >/etc/default/sonde
install_package
note_state upgraded

systemctl stop sonde
note_state stopped

systemctl start sonde
dpkg -r --force-depends sonde
note_state removed
cp -R /var/lib/sonde left
