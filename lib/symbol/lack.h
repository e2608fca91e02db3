/* Why an image's code may have no names, and what the user can do about it. */
#ifndef SONDE_LACK_H
#define SONDE_LACK_H

#include "lib/base/error.h"
#include "lib/symbol/locate.h"

/* Each gives the cause as the message and any remedy as the hint.  The caller frees it. */

/* For code that has no file, and is named by what was saved while recording. */
_returns_error_ struct error *lack_of_saved_names(enum image_kind kind);

/* search is the one that failed. */
_returns_error_ struct error *lack_of_file(const struct image *image, const struct located *search);

/* Reads the system's lists of packages, which takes tens of milliseconds. */
_returns_error_ struct error *lack_of_symbols(const struct image *image,
					      const struct located *debug_search);

#endif
