/* Lists of events for people and programs.  For the main thread only. */
#ifndef SONDE_LISTING_H
#define SONDE_LISTING_H

#include "events/catalogue.h"

void listing_print_text(FILE *out, const struct catalogue *catalogue);
void listing_print_json(FILE *out, const struct catalogue *catalogue);
void listing_print_xml(FILE *out, const struct catalogue *catalogue);

/* What the kernel is asked for, in one line or one JSON object for each encoding. */
void listing_print_encodings(FILE *out, const struct event *event, bool json);

#endif
