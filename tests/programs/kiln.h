/* Code that is inlined from another file. */
static inline __attribute__((always_inline)) void glaze(volatile long *surface, long rounds)
{
	while (rounds--)
		*surface ^= rounds;
}
