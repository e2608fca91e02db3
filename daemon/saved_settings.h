/* The daemon's settings, which persist in a file in its session folder.  For the main thread. */
#ifndef SONDE_SAVED_SETTINGS_H
#define SONDE_SAVED_SETTINGS_H

#include "daemon/settings.h"

/* Without the file, the defaults.  The caller frees *ret, after an error too. */
struct error *saved_settings_load(const char *folder, struct collector_settings *ret);

/* All or nothing. */
struct error *saved_settings_store(const char *folder, const struct collector_settings *settings);

/* A list as --separate takes it, to and from enum separate_flags.  The caller frees the text. */
bool separation_parse(const char *list, uint32_t *ret);
char *separation_describe(uint32_t flags);

/*
 * The daemon reads no ELF file, so ctl resolves the probes among the events and leaves their plans
 * in the folder.  Loading gives each probe its own.
 */
struct error *saved_plans_store(const char *folder, const event_vec *events);
struct error *saved_plans_load(const char *folder, event_vec *events);

#endif
