/* Every command.  Each is defined in the file of its name, beside the old tool that it follows. */
#ifndef SONDE_COMMANDS_H
#define SONDE_COMMANDS_H

#include "ctl/cli.h"

extern const struct command command_annotate, command_opannotate;
extern const struct command command_archive, command_oparchive;
extern const struct command command_compare;
extern const struct command command_ctl, command_opcontrol;
extern const struct command command_doctor;
extern const struct command command_events, command_ophelp;
extern const struct command command_export, command_opgprof;
extern const struct command command_import;
extern const struct command command_latency;
extern const struct command command_probes;
extern const struct command command_push;
extern const struct command command_record, command_operf;
extern const struct command command_report, command_opreport;
extern const struct command command_stat, command_ocount;
extern const struct command command_syscalls;
extern const struct command command_top;
extern const struct command command_trace, command_stap, command_staprun;
extern const struct command command_usdt, command_dtrace;
extern const struct command command_hits;

/* The listing of sonde events, for ctl too: it takes --cpu-type, --format and a pattern from cli.
 */
struct error *events_list(const struct cli *cli);

#endif
