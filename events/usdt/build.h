/* Makes a header or an object from provider files, as dtrace -h and -G do.  For the main thread. */
#ifndef SONDE_USDT_BUILD_H
#define SONDE_USDT_BUILD_H

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* Owns its lists, and borrows output. */
struct usdt_build {
	bool wants_object;	       /* which $CC compiles, with $CFLAGS */
	string_vec sources;	       /* at least one */
	const char *output;	       /* NULL for the first source's base name, with .h or .o */
	bool preprocess;	       /* with $CPP */
	string_vec preprocessor_words; /* such as -DX=1 */
};

/* A source with a mistake in it leaves the output as it was. */
struct error *usdt_build_run(const struct usdt_build *build);

/* What $CPP makes of a file.  The caller frees it. */
struct error *usdt_preprocess(const struct usdt_build *build, const char *path, char **ret,
			      size_t *ret_size);

/* Compiles C into a shared object with $CC and $CFLAGS, for the sake of all its types. */
struct error *usdt_compile_types(const char *source, const char *output);

void usdt_build_free(struct usdt_build *build);

#endif
