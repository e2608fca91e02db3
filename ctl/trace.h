/* The script commands, for sonde-run. */
#ifndef SONDE_CTL_TRACE_H
#define SONDE_CTL_TRACE_H

#include "ctl/commands.h"

/* From now on they run for a caller, whose environment is borrowed and goes only to commands. */
void trace_act_for_caller(char **environment, bool only_approved);

#endif
