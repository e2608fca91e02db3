// service.js ROUNDS: the work of a small web service, in JSON, zlib, patterns and sorting.
const zlib = require("zlib");

function answer(request)
{
	const rows = [];

	for (let n = 0; n < 1000; n++)
		rows.push({ item : `item-${(n * 7919 + request) % 1000}`, total : n / 7 });
	rows.sort((a, b) => (a.item < b.item ? -1 : 1));
	const packed = zlib.deflateSync(JSON.stringify(rows));
	const items = JSON.parse(zlib.inflateSync(packed));
	return items.reduce((sum, row) => sum + Number(/-(\d+)/.exec(row.item)[1]), 0);
}

for (let request = 0; request < Number(process.argv[2]); request++)
	answer(request);
