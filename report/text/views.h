/* The views of "sonde report". */
#ifndef SONDE_TEXT_VIEWS_H
#define SONDE_TEXT_VIEWS_H

#include "report/symbol_table.h"

struct text_style {
	bool no_header;
	bool long_filenames;
	bool debug_info; /* needs PROFILE_LINES */
	bool show_address;
	bool accumulated;
	bool global_percent; /* nested rows are shares of the whole profile */
	bool difference;     /* the table went through symbol_table_compare() */
};

/* By application and library.  Of the rules, only the threshold and the direction apply. */
void text_write_images(FILE *out, const struct columns *columns, const struct symbol_rules *rules,
		       const struct text_style *style);

/* With addresses, or callers and callees, if the table has them. */
void text_write_symbols(FILE *out, const struct symbol_table *table,
			const struct text_style *style);

/* The same in the form of opreport.xsd. */
void text_write_xml(FILE *out, const struct symbol_table *table, const struct text_style *style,
		    const char *title);

/* For each image, how good names and stacks are and what would help.  Needs PROFILE_CALLERS. */
void text_write_quality(FILE *out, const struct profile *profile, const struct text_style *style);

/* Needs PROFILE_WAITS and PROFILE_CALLERS.  threshold is a percentage. */
void text_write_waits(FILE *out, const struct profile *profile, double threshold,
		      const struct text_style *style);

static inline const char *text_image_name(const struct profile_image *image,
					  const struct text_style *style)
{
	return style->long_filenames ? image->image.path : image->name;
}

#endif
