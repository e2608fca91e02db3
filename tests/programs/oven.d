/* The static probes of oven.c. */
provider oven {
	probe lit();
	probe batch__done(const char *name, int pots);
	probe widths(signed char, unsigned char, short, unsigned short, int, unsigned, long, size_t);
	probe forms(int constant, char *array, void (*function)(int, int), int bits, int colour,
		    int truth);
	probe heat(double, float);
	probe dozen(long, long, long, long, long, long, long, long, long, long, long, long);
	probe guarded(int);
};
