/* Fills a profile from the sessions that a spec selects.  Not locked: one thread owns a loader. */
#ifndef SONDE_LOAD_H
#define SONDE_LOAD_H

#include "report/profile.h"
#include "report/spec.h"

/* OProfile's words, which scripts look for. */
#define NOTHING_SELECTED "no sample files found: profile specification too strict ?"

/* What a view needs beside events, threads and innermost frames.  Each costs time and memory. */
enum profile_keep {
	PROFILE_CALLERS = 1,
	PROFILE_LINES = 2, /* source lines and inline frames */
	PROFILE_CPUS = 4,  /* if the profile is separated by CPU */
	PROFILE_CGROUPS = 8,
	PROFILE_NO_NAMES = 16, /* opens no image, so all code is unnamed */
	PROFILE_INLINES = 32,  /* inline frames without source lines */
	PROFILE_WAITS = 1024,
};

/* All but folder may be zero.  What it points to is borrowed while loading goes on. */
struct profile_request {
	const char *folder;
	const char *from;	       /* a server's URL, which profile_load() then reads */
	const char *root;	       /* as in struct symbol_search */
	const char *const *image_dirs; /* likewise */
	enum demangle_style demangle;
	unsigned keep;	    /* enum profile_keep */
	uint32_t max_steps; /* above 0, asks for a timeline of at most so many steps */

	bool exclude_dependent; /* drops the samples that fell outside their application's image */
	/*
	 * Samples in libraries and the kernel belong to the program that was running.  With
	 * as_recorded they do so, as in OProfile, only if the recording was separated that way.
	 */
	bool as_recorded;
	uint32_t separate, merge; /* enum separate_flags to set, and then to clear */
	bool by_process; /* the view tells processes apart, so a server must not sum them */
};

/*
 * Fails, with the remedy, if no sample is selected.  Shows progress if that takes long and standard
 * error is a terminal.  The caller releases *ret with profile_destroy().
 */
struct error *profile_load(const struct profile_request *request, const struct profile_spec *spec,
			   struct profile **ret);

/* The separate flags of a profile whose recordings had these. */
uint32_t profile_separation(const struct profile_request *request, uint32_t recorded);

/* The folder that holds the sessions.  Borrowed from one of the two. */
const char *profile_folder(const struct profile_request *request, const struct profile_spec *spec);

/* In an archive's folder, the copies of debug and source files lie under this one. */
#define ARCHIVE_ROOT "root"

/* What is put before recorded paths to find their files, or NULL.  The caller frees it. */
char *profile_root(const struct profile_request *request, const char *folder);

/* Appends the names of the sessions that the spec selects, which are at least one. */
struct error *profile_find_sessions(const char *folder, const struct profile_spec *spec,
				    string_vec *names);

/* For a live view of a session that is growing.  It prints no progress. */
struct profile_loader;

/* The caller releases *ret with profile_loader_close(), which accepts NULL. */
struct error *profile_loader_open(const struct profile_request *request,
				  const struct profile_spec *spec, struct profile_loader **ret);
void profile_loader_close(struct profile_loader *loader);
DEFINE_CLEANUP(struct profile_loader *, profile_loader_close)

/* The same one each time, which the loader owns.  It is empty until the first advance. */
struct profile *profile_loader_profile(struct profile_loader *loader);

/* Adds what was committed since the last call.  To find nothing is no error. */
struct error *profile_loader_advance(struct profile_loader *loader);

/* One hit of a probe.  The ids are the profile's. */
struct profile_hit {
	int64_t time;
	uint32_t event, thread, stack, cpu;
	const char *arguments; /* a JSON object, valid during the visit */
};

typedef void profile_hit_fn(void *context, const struct profile_hit *hit);

/*
 * In place of advancing: fills the profile, then visits the hits that the spec selects, by session
 * and then by time.  The spec must have no times.
 */
struct error *profile_loader_visit_hits(struct profile_loader *loader, profile_hit_fn *visit,
					void *context);

/* Adds to err what the sessions have for those tags that the spec uses.  Returns err. */
struct error *profile_loader_hint_choices(const struct profile_loader *loader, struct error *err);

#endif
