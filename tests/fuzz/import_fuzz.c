/* Other tools' profiles. */
#include "tests/fuzz/fuzz.h"

#include "report/import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(builder_free) struct builder builder;
	const char *format;

	builder_init(&builder, "fuzz", 1);
	if (!accepted(import_contents((const char *)data, size, &builder, &format)))
		return 0;

	struct batch_cursor rows = { .next = builder.batch.bytes.items,
				     .end = builder.batch.bytes.items + builder.batch.bytes.count };
	enum store_table table;
	union store_row row;
	while (batch_next(&rows, &table, &row))
		continue;
	assert(!rows.damaged);
	return 0;
}
