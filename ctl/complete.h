/* What a shell may offer for the word that is being typed.  For the main thread. */
#ifndef SONDE_COMPLETE_H
#define SONDE_COMPLETE_H

#include "ctl/cli.h"

/*
 * words follow "sonde" and end with NULL; the last is the one being typed.  Prints each word that
 * it may become, on a line.  Where it prints none, the shell offers files.
 */
void complete(char *const *words, const struct command *const *commands, size_t count);

#endif
