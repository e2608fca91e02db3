// Spends about a second of CPU time in two functions that the JIT compiles.
function hotInner(seed)
{
	let value = seed;
	for (let i = 0; i < 200000; i++)
		value = (value * 31 + i) | 0;
	return value;
}

function hotOuter()
{
	let value = 1;
	while (process.cpuUsage().user < 900000)
		value = hotInner(value);
	return value;
}

hotOuter();
