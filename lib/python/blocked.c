/* The same walk as walker.c's. */
#include "lib/python/blocked.h"

#include "lib/base/table.h"

struct sent_code {
	uint64_t key; /* its address */
};

/* 0 if it cannot be read. */
static uint64_t peek(const struct python_blocked *thread, uint64_t address, size_t size)
{
	uint64_t value = 0;

	return thread->read(thread->context, address, &value, size) == size ? value : 0;
}

static uint64_t find_frame(const struct python_blocked *thread, uint64_t *ret_c_frame)
{
	const struct python_layout *layout = &thread->process.layout;
	uint64_t interpreter = peek(thread, thread->process.runtime + layout->first_interpreter, 8);
	uint64_t state = 0, frame = 0;

	for (int steps = 0; !frame && (state || interpreter) && steps < PYTHON_MOST_THREADS;
	     steps++) {
		if (!state) {
			state = peek(thread, interpreter + layout->first_thread, 8);
			interpreter = peek(thread, interpreter + layout->next_interpreter, 8);
			continue;
		}
		if (thread->thread_pointer - peek(thread, state + layout->thread_id, 8) <
		    PYTHON_THREAD_ID_REACH) {
			frame = *ret_c_frame = peek(thread, state + layout->thread_frame, 8);
			if (layout->minor < 13)
				frame = peek(thread, frame + layout->c_frame_frame, 8);
		}
		state = peek(thread, state + PYTHON_THREAD_NEXT, 8);
	}
	return frame;
}

static void send_part(const struct python_blocked *thread, struct python_note note,
		      enum python_note_kind kind, uint64_t member)
{
	uint64_t object = peek(thread, member, 8);
	uint64_t length =
		MIN(peek(thread, object + PYTHON_OBJECT_LENGTH, 8), PYTHON_LARGEST_OBJECT);
	/* For text, as much as the widest would need. */
	uint64_t size = kind == PYTHON_NOTE_LINES ? PYTHON_BYTES_DATA + length
						  : thread->process.layout.text_data + 4 * length;
	char copy[PYTHON_LARGEST_OBJECT];

	note.kind = kind;
	note.size = (uint32_t)thread->read(thread->context, object, copy, MIN(size, sizeof(copy)));
	thread->send(thread->context, &note, copy);
}

/* Returns the code's identity. */
static uint64_t send_code(const struct python_blocked *thread, uint64_t code, struct table *sent)
{
	const uint64_t marks[] = { code, thread->thread_pointer };
	struct python_note note = { .code = hash_bytes(marks, sizeof(marks)) | 1 };
	bool is_new;

	table_insert(sent, &code, &is_new);
	if (!is_new)
		return note.code;
	note.first_line = (int64_t)peek(thread, code + thread->process.layout.code_first_line, 4);
	send_part(thread, note, PYTHON_NOTE_NAME, code + PYTHON_CODE_QUALIFIED_NAME);
	send_part(thread, note, PYTHON_NOTE_FILE, code + PYTHON_CODE_FILE);
	send_part(thread, note, PYTHON_NOTE_LINES, code + PYTHON_CODE_LINES);
	return note.code;
}

void python_walk_blocked(const struct python_blocked *thread)
{
	const struct python_layout *layout = &thread->process.layout;
	_cleanup_(table_free) struct table sent = TABLE_OF(struct sent_code);
	_cleanup_vec_ VEC(struct python_entry) entries = { 0 };
	uint64_t c_frame = 0, frame = find_frame(thread, &c_frame);

	vec_reserve(&entries, 1);
	for (; frame && entries.count < PYTHON_MOST_ENTRIES;
	     frame = peek(thread, frame + layout->frame_caller, 8)) {
		if (layout->minor > 11 &&
		    peek(thread, frame + PYTHON_FRAME_OWNER, 1) == PYTHON_OWNED_BY_C_STACK) {
			vec_push(&entries, (struct python_entry){ 0, (int64_t)frame });
			continue;
		}

		uint64_t code = peek(thread, frame + layout->frame_code, 8);
		if (peek(thread, code + PYTHON_OBJECT_TYPE, 8) != thread->process.code_type)
			break;

		uint64_t place = peek(thread, frame + PYTHON_FRAME_INSTRUCTION, 8) - code -
				 layout->code_instructions;
		vec_push(&entries,
			 (struct python_entry){ send_code(thread, code, &sent), (int64_t)place });
		if (layout->minor == 11 && peek(thread, frame + PYTHON_FRAME_IS_ENTRY, 1)) {
			vec_push(&entries, (struct python_entry){ 0, (int64_t)c_frame });
			c_frame = peek(thread, c_frame + layout->c_frame_caller, 8);
		}
	}
	thread->send(thread->context,
		     &(struct python_note){
			     .kind = frame ? PYTHON_NOTE_CUT_FRAMES : PYTHON_NOTE_FRAMES,
			     .size = (uint32_t)(entries.count * sizeof(struct python_entry)) },
		     entries.items);
}
