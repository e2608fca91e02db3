/* half_kernel [MS]: spends half of MS (1000 by default) in its own code, and half in read(). */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

KEEP static void in_user(double ms)
{
	SPIN_MS(ms);
}

KEEP static void in_kernel(double ms)
{
	static char buffer[1 << 18];
	int fd = open("/dev/urandom", O_RDONLY);

	for (double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;)
		if (read(fd, buffer, sizeof(buffer)) < 0)
			exit(1);
	close(fd);
}

KEEP int main(int argc, char **argv)
{
	double ms = argc > 1 ? atof(argv[1]) : 1000;

	in_user(ms / 2);
	in_kernel(ms / 2);
	return 0;
}
