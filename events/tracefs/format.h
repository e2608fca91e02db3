/* The id of a tracepoint or probe, and the layout of the data that each hit brings. */
#ifndef SONDE_TRACE_FORMAT_H
#define SONDE_TRACE_FORMAT_H

#include "lib/base/error.h"
#include "lib/base/vec.h"

enum trace_field_place {
	TRACE_FIELD_INLINE,   /* size bytes at offset */
	TRACE_FIELD_DATA_LOC, /* 32 bits at offset: length << 16 | offset from the data's start */
	TRACE_FIELD_REL_LOC,  /* the same, but the offset counts from the end of this field */
};

struct trace_field {
	char *name;
	char *type; /* as C has it, without __data_loc: "pid_t", "char[16]", "const char *" */
	uint32_t offset, size;
	uint32_t element_size; /* of an array's elements; 0 if the field is no array */
	enum trace_field_place place;
	bool is_signed;
	bool is_string;	 /* an array of char, inline or not */
	bool is_pointer; /* an address, whatever it points to */
};

struct trace_format {
	uint32_t id;			/* perf's config, with PERF_TYPE_TRACEPOINT */
	VEC(struct trace_field) fields; /* without the common_ ones that all events start with */
};

/* The caller releases *ret with trace_format_free(), after an error too. */
struct error *trace_format_read(int tracefs, const char *group, const char *name,
				struct trace_format *ret);
struct error *trace_format_parse(const char *text, struct trace_format *ret);
void trace_format_free(struct trace_format *format);

/* NULL if there is none.  Borrowed from format. */
const struct trace_field *trace_format_field(const struct trace_format *format, const char *name);

#endif
