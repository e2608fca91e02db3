# shellcheck shell=bash
# Attaches to a Python program that has a thread blocked already, and that then contends for a lock.
/usr/bin/python3 -IS /opt/programs/split.py contended 1000 >said &
target=$!
until grep -q ready said; do sleep 0.2; done
sonde record --event=cpu-clock:10000000,off-cpu -p $target &
recorder=$!
until sqlite3 -readonly sonde_data/current.db 'SELECT name FROM symbols' | grep -q warm_up; do
	((SECONDS < 120))
	sleep 0.5
done
touch go
wait $recorder
