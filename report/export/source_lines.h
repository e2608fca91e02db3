/* The source text that the viewer shows: only that around the lines of hot functions. */
#ifndef SONDE_SOURCE_LINES_H
#define SONDE_SOURCE_LINES_H

#include "report/export/call_tree.h"
#include "report/export/json_text.h"

/*
 * Writes the viewer's "files", one for each of the tree's.  The tree has its functions' sums, and
 * their files are among its own.  Without with_text, no file is opened.
 */
void source_lines_write(struct json *json, struct call_tree *tree, uint64_t all, bool with_text);

#endif
