/*
 * Writes text that users control so that it stays text.  Valid UTF-8 passes.  Except in JSON,
 * which has escapes for control characters, those and invalid bytes are spelt out as \xNN.
 */
#ifndef SONDE_QUOTE_H
#define SONDE_QUOTE_H

#include <stdio.h>

void quote_terminal(FILE *out, const char *text);

/* What quote_terminal() would write.  The caller frees it. */
char *quoted_for_terminal(const char *text);

/* A JSON string with its quotation marks, which is also safe inside an HTML script element. */
void quote_json(FILE *out, const char *text);

/* For the content of an XML or HTML element, or of a quoted attribute. */
void quote_xml(FILE *out, const char *text);

/* One CSV field.  One that a spreadsheet would run as a formula gets an apostrophe first. */
void quote_csv(FILE *out, const char *text);

/* One shell word, quoted only where it must be.  The caller frees it. */
char *quoted_for_shell(const char *text);

#endif
