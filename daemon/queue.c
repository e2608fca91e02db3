#include "daemon/queue.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "lib/base/vec.h"

/* The status takes the place of one more chunk, at the start. */
#define MEMORY_SIZE ((size_t)(QUEUE_CHUNKS + 1) * QUEUE_CHUNK_SIZE)

enum {
	CHUNKS_PER_WAKE_UP = 4
};

static char *chunk_at(volatile struct worker_status *status, size_t chunk)
{
	return (char *)status + (chunk + 1) * QUEUE_CHUNK_SIZE;
}

struct error *queue_map(int memory_fd, volatile struct worker_status **ret)
{
	void *memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);

	if (memory == MAP_FAILED)
		return error_os(errno, "cannot map the queue of samples");
	*ret = memory;
	return NULL;
}

struct error *queue_open(struct queue *queue)
{
	*queue = (struct queue){ .notices = { -1, -1 }, .filling = -1 };
	/* The latest chunk to be freed is the next to be used, so few are ever touched. */
	while (queue->unused_count < QUEUE_CHUNKS) {
		queue->unused[queue->unused_count] =
			(uint8_t)(QUEUE_CHUNKS - 1 - queue->unused_count);
		queue->unused_count++;
	}
	queue->memory_fd = memfd_create("sonde-queue", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (queue->memory_fd < 0 || ftruncate(queue->memory_fd, MEMORY_SIZE) != 0 ||
	    fcntl(queue->memory_fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
	    pipe2(queue->notices, O_CLOEXEC) != 0 ||
	    fcntl(queue->notices[1], F_SETFL, O_NONBLOCK) != 0)
		return error_os(errno, "cannot make the queue of samples");
	return queue_map(queue->memory_fd, &queue->status);
}

void queue_close(struct queue *queue)
{
	if (queue->status)
		munmap((void *)take_ptr(queue->status), MEMORY_SIZE);
	closep(&queue->memory_fd);
	closep(&queue->notices[0]);
	closep(&queue->notices[1]);
}

size_t queue_backlog(struct queue *queue)
{
	uint64_t done = __atomic_load_n(&queue->status->chunks_done, __ATOMIC_ACQUIRE);

	while (queue->chunks_freed < MIN(done, queue->chunks_sent - queue->held_count))
		queue->unused[queue->unused_count++] =
			queue->sent[queue->chunks_freed++ % QUEUE_CHUNKS];
	return queue->chunks_sent - queue->chunks_freed;
}

void queue_announce(struct queue *queue)
{
	/* The pipe has room for a notice of every chunk, unless a worker lies about its progress.
	 */
	if (queue->held_count)
		(void)!write(queue->notices[1], queue->held,
			     queue->held_count * sizeof(queue->held[0]));
	queue->held_count = 0;
}

static void close_chunk(struct queue *queue)
{
	if (!queue->filled)
		return;
	queue->held[queue->held_count++] =
		(struct queue_notice){ queue->chunks_sent + 1, (uint32_t)queue->filling,
				       (uint32_t)queue->filled };
	queue->sent[queue->chunks_sent++ % QUEUE_CHUNKS] = (uint8_t)queue->filling;
	queue->filling = -1;
	queue->filled = 0;
}

void queue_send(struct queue *queue)
{
	close_chunk(queue);
	if (!queue->is_holding)
		queue_announce(queue);
}

struct record *queue_room(struct queue *queue)
{
	if (queue->filled + RECORD_LARGEST > QUEUE_CHUNK_SIZE) {
		close_chunk(queue);
		if (!queue->is_holding && queue->held_count >= CHUNKS_PER_WAKE_UP)
			queue_announce(queue);
	}
	if (queue->filling < 0) {
		if (queue_backlog(queue) == QUEUE_CHUNKS)
			return NULL;
		queue->filling = queue->unused[--queue->unused_count];
	}
	return (struct record *)(chunk_at(queue->status, (size_t)queue->filling) + queue->filled);
}

void queue_add(struct queue *queue, const struct record *record)
{
	queue->filled += MIN(record->size, RECORD_LARGEST);
}

void queue_read(volatile struct worker_status *status, int notices_fd, bool in_bulk,
		queue_visit_fn *visit, void *context)
{
	/* Far from all: if a worker dies with these, only a later chunk can free them. */
	struct queue_notice notices[QUEUE_CHUNKS / 8];
	_cleanup_vec_ VEC(const struct record *) records = { 0 };

	for (;;) {
		ssize_t size = TEMP_FAILURE_RETRY(
			read(notices_fd, notices, in_bulk ? sizeof(notices) : sizeof(notices[0])));
		if (size < (ssize_t)sizeof(notices[0]))
			return;

		size_t count = (size_t)size / sizeof(notices[0]);
		records.count = 0;
		for (size_t i = 0; i < count; i++) {
			const char *next = chunk_at(status, notices[i].chunk),
				   *end = next + notices[i].size;

			for (; next < end; next += ((const struct record *)next)->size)
				vec_push(&records, (const struct record *)next);
		}
		visit(context, records.items, records.count);
		status->records_done += records.count;
		__atomic_store_n(&status->chunks_done, notices[count - 1].number, __ATOMIC_RELEASE);
	}
}
