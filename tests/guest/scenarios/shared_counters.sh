# shellcheck shell=bash
# More events than the emulated PMU's seven counters.
many=cycles,cycles:u,cycles:k,instructions,instructions:u,instructions:k
many+=,r11,r11:u,r11:k,r8,r8:u,r8:k
sonde stat -e "$many" --format=json -o long.json count_down 200000000
sonde stat -e "$many" -o long.txt count_down 30000000
# It ends before the last events get their turn.
sonde stat -e "$many,r011,r08,r0011,r008,r00011,r0008" --format=json -o short.json count_down 1

sampled=cycles:2000000
for zeros in '' 0 00 000 0000 00000 000000 0000000 00000000; do
	sampled+=,r${zeros}11:2000000
done
sonde record --session-dir=shared --no-callgraph --event="$sampled" -- split 300
