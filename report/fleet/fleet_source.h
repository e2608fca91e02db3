/* Fills a profile from ClickHouse, which sums over hosts and time.  For the main thread. */
#ifndef SONDE_FLEET_SOURCE_H
#define SONDE_FLEET_SOURCE_H

#include "report/load.h"

/* profile_load() for a request that names a server. */
struct error *fleet_source_load(const struct profile_request *request,
				const struct profile_spec *spec, struct profile **ret);

#endif
