/* One reader for each format.  Input is not trusted, and text is cut up in place. */
#ifndef SONDE_IMPORT_READERS_H
#define SONDE_IMPORT_READERS_H

#include "report/import/builder.h"

struct error *import_folded(char *text, struct builder *builder);

bool looks_like_perf_script(const char *text);
struct error *import_perf_script(char *text, struct builder *builder);

/* Not compressed. */
bool looks_like_pprof(const void *data, size_t size);
struct error *import_pprof(const void *data, size_t size, struct builder *builder);

#endif
