/* Hotstart's C interface, for C99 and for any language that can call C. Link with -lhotstart_c.
 *
 * These rules hold for every function:
 *
 * - A later release only adds to this file. A program needs no rebuild for one.
 * - A result comes back through the last parameters. A handle there is NULL unless the status is
 *   HOTSTART_OK, and is the caller's to free. Freeing NULL does nothing.
 * - After any other status, hotstart_error_message() says why. No exception gets out.
 * - Text ends with a NUL. All that is passed in is copied, and a NULL that is not allowed is a
 *   HOTSTART_ERROR_USAGE.
 * - A key, a set of files or of options remembers its first error, and whatever is given that
 *   handle fails with it too. So only the last call needs a check, and a field is never left out
 *   unnoticed.
 * - Any number of threads may use a cache, an entry or a const handle at once.
 * - A fault of the cache, such as a damaged file or a full disk, is a miss and never an error. */
#ifndef HOTSTART_HOTSTART_H
#define HOTSTART_HOTSTART_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hotstart_cache hotstart_cache;
typedef struct hotstart_claim hotstart_claim;
typedef struct hotstart_entry hotstart_entry;
typedef struct hotstart_files hotstart_files;
typedef struct hotstart_key hotstart_key;
typedef struct hotstart_options hotstart_options;

#pragma GCC visibility push(default)

/* Statuses and messages */

/** An int and no enum, since a later release may add errors. */
typedef int hotstart_status;
enum {
  HOTSTART_OK = 0,
  HOTSTART_MISS = 1,          /**< There is no such entry, which is no error. */
  HOTSTART_ERROR = 2,         /**< An error of none of the kinds below. */
  HOTSTART_ERROR_USAGE = 3,   /**< A bad argument or setting, or a file that cannot be read. */
  HOTSTART_ERROR_COMPILE = 4, /**< The compile callback failed. Nothing was stored. */
  HOTSTART_ERROR_CYCLE = 5,   /**< A compile asked for its own result. */
  HOTSTART_ERROR_MISS = 6,    /**< A compile was needed while `require_hit` is set. */
  HOTSTART_ERROR_MEMORY = 7
};

/** Why this thread's last status other than HOTSTART_OK came about. Valid until its next one. */
const char* hotstart_error_message(void);

/** The release that is running, such as "0.1.0". */
const char* hotstart_version(void);

typedef enum hotstart_log_level {
  HOTSTART_LOG_DEBUG = 0,
  HOTSTART_LOG_INFO = 1,
  HOTSTART_LOG_WARNING = 2,
  HOTSTART_LOG_ERROR = 3
} hotstart_log_level;

/** May be called from several threads at once. */
typedef void (*hotstart_log_fn)(void* context, hotstart_log_level level, const char* message);

/** Sends this process's messages to `sink`. With NULL, the default, they are dropped. */
hotstart_status hotstart_set_log_sink(hotstart_log_fn sink, void* context);

/* Keys. Each hotstart_key_add_ function adds a field; the order of fields does not matter. */

hotstart_status hotstart_key_new(const char* name, hotstart_key** key);
void hotstart_key_free(hotstart_key* key);

hotstart_status hotstart_key_add_none(hotstart_key* key, const char* field);
hotstart_status hotstart_key_add_bool(hotstart_key* key, const char* field, int value);
hotstart_status hotstart_key_add_int(hotstart_key* key, const char* field, int64_t value);
hotstart_status hotstart_key_add_uint(hotstart_key* key, const char* field, uint64_t value);
hotstart_status hotstart_key_add_float(hotstart_key* key, const char* field, double value);
hotstart_status hotstart_key_add_text(hotstart_key* key, const char* field, const char* text);
/** Text of `size` bytes, which need not end with a NUL. */
hotstart_status hotstart_key_add_text_n(hotstart_key* key, const char* field, const char* text,
                                        size_t size);
hotstart_status hotstart_key_add_bytes(hotstart_key* key, const char* field, const void* data,
                                       size_t size);
/** The file's content, and not its path. */
hotstart_status hotstart_key_add_file(hotstart_key* key, const char* field, const char* path);
/** This machine's architecture, CPU features and libc: the field for native code. */
hotstart_status hotstart_key_add_host(hotstart_key* key, const char* field);

/** Until the matching hotstart_key_end, values go into this list, and their `field` is NULL. */
hotstart_status hotstart_key_begin_list(hotstart_key* key, const char* field);
/** Likewise into this map, with `field` as their name in it. */
hotstart_status hotstart_key_begin_map(hotstart_key* key, const char* field);
hotstart_status hotstart_key_end(hotstart_key* key);

/** Writes the digest as 64 hexadecimal digits and a NUL. */
hotstart_status hotstart_key_hex(const hotstart_key* key, char hex[65]);

/* Files: what a compile produced */

/** For hotstart_cache_put. A compile is given its own. */
hotstart_status hotstart_files_new(hotstart_files** files);
void hotstart_files_free(hotstart_files* files);

hotstart_status hotstart_files_add_bytes(hotstart_files* files, const char* name, const void* data,
                                         size_t size);
/** The file is read when the entry is stored, and keeps its permission bits. */
hotstart_status hotstart_files_add_file(hotstart_files* files, const char* name, const char* path);
/** The entry is a hit only while this file, such as an included header, has the same content. */
hotstart_status hotstart_files_depends_on(hotstart_files* files, const char* path);
/** The entry is a hit only while there is no file at this path. */
hotstart_status hotstart_files_depends_on_absence(hotstart_files* files, const char* path);
/** The entry is a hit only while this directory holds the same names. */
hotstart_status hotstart_files_depends_on_listing(hotstart_files* files, const char* path);
/** The entry is a hit only while the same kind of thing, of the same size, is at this path. */
hotstart_status hotstart_files_depends_on_status(hotstart_files* files, const char* path);
/** The entry is a hit only while this environment variable has the same value, or is still unset.
 */
hotstart_status hotstart_files_depends_on_variable(hotstart_files* files, const char* name);
/** The entry is a hit only for a caller whose options have this value under that name. */
hotstart_status hotstart_files_depends_on_value(hotstart_files* files, const char* name,
                                                const char* value);
/** The entry is a hit only if the caller's check accepts it. `text` tells it from other variants.
 */
hotstart_status hotstart_files_depends_on_check(hotstart_files* files, const char* name,
                                                const char* text);
/** Returns 0 unless two contents of that member mean the same. One that is absent is empty. */
typedef int (*hotstart_compare_fn)(void* context, const char* name, const void* stored,
                                   size_t stored_size, const void* fresh, size_t fresh_size);
/** For output that is not reproducible. An audit asks `same` about each member that differs. */
hotstart_status hotstart_files_compare_with(hotstart_files* files, hotstart_compare_fn same,
                                            void* context);
/** An empty directory for this compile alone, which lasts until it has published or failed. */
hotstart_status hotstart_files_scratch(hotstart_files* files, const char** path);
/** Fails the compile with `log` as its message. Returns HOTSTART_ERROR_COMPILE. */
hotstart_status hotstart_files_fail(hotstart_files* files, const char* log);

/* Entries. What one gives out is valid until it is freed, even after its cache is. */

void hotstart_entry_free(hotstart_entry* entry);
/** The member's bytes, which are read-only and not followed by a NUL. */
hotstart_status hotstart_entry_bytes(const hotstart_entry* entry, const char* name,
                                     const void** data, size_t* size);
/** The member as a file, for dlopen. It must not be written to. */
hotstart_status hotstart_entry_path(const hotstart_entry* entry, const char* name,
                                    const char** path);
/** The members' names, in byte order and followed by NULL. */
hotstart_status hotstart_entry_names(const hotstart_entry* entry, const char* const** names);

/* The options of one call. NULL stands for the defaults. */

hotstart_status hotstart_options_new(hotstart_options** options);
void hotstart_options_free(hotstart_options* options);
/** How long to wait for another's compile before compiling too. Zero never waits. */
hotstart_status hotstart_options_set_max_wait(hotstart_options* options, uint64_t milliseconds);
/** Whether a hit is compiled as well, and compared, whatever the `audit` setting says. */
hotstart_status hotstart_options_set_audit(hotstart_options* options, int audit);
/** A tree that may move: inputs below it are checked below the next caller's root of that rank. */
hotstart_status hotstart_options_add_root(hotstart_options* options, const char* path);
/** For hotstart_files_depends_on_value. */
hotstart_status hotstart_options_set_value(hotstart_options* options, const char* name,
                                           const char* value);
/** Returns 0 to pass over `entry`, which it must not keep or free. */
typedef int (*hotstart_check_fn)(void* context, const hotstart_entry* entry);
/** `check` is asked, on the caller's thread, about each entry whose other conditions hold. */
hotstart_status hotstart_options_set_check(hotstart_options* options, hotstart_check_fn check,
                                           void* context);

/* The cache */

/** `settings` is NULL, or a list that ends with NULL, such as {"dir=/x", "max_size=1GiB", NULL}. */
hotstart_status hotstart_cache_new(const char* const* settings, hotstart_cache** cache);
void hotstart_cache_free(hotstart_cache* cache);

/** Adds its results to `files`, which it must not free, and returns 0. Anything else is a failure.
 *  It may use the cache, and must not leave by longjmp. */
typedef int (*hotstart_compile_fn)(void* context, hotstart_files* files);

/** Gives the entry, after a wait if another thread or process is compiling it. Otherwise it calls
 *  `compile` on this thread. If that fails, nothing is stored and one of the waiters tries. */
hotstart_status hotstart_cache_get_or_compile(hotstart_cache* cache, const hotstart_key* key,
                                              hotstart_compile_fn compile, void* context,
                                              const hotstart_options* options,
                                              hotstart_entry** entry);

/** Gives the entry or HOTSTART_MISS, and never waits. */
hotstart_status hotstart_cache_get(hotstart_cache* cache, const hotstart_key* key,
                                   const hotstart_options* options, hotstart_entry** entry);

/** Stores `files`, in place of that key's entry with the same conditions. `entry` may be NULL. */
hotstart_status hotstart_cache_put(hotstart_cache* cache, const hotstart_key* key,
                                   const hotstart_files* files, const hotstart_options* options,
                                   hotstart_entry** entry);

/** Drops an entry that is intact but that its loader refused, so that the next call compiles. */
hotstart_status hotstart_cache_reject(hotstart_cache* cache, const hotstart_key* key,
                                      const char* why);

/** For people: why a lookup would miss, or else where the entry is and why it last missed. */
hotstart_status hotstart_cache_why(const hotstart_cache* cache, const hotstart_key* key,
                                   const hotstart_options* options, char** text);
void hotstart_text_free(char* text);

/** As hotstart::Stats. A later release may add fields at the end. */
typedef struct hotstart_stats {
  uint64_t hits;
  uint64_t misses;
  uint64_t compiles;
  uint64_t waits;
  uint64_t damaged;
  uint64_t stale;
  uint64_t rejections;
  uint64_t evictions;
  uint64_t errors;
  uint64_t entries;
  uint64_t bytes;
  double seconds_compiling;
  double seconds_waiting;
  double seconds_saved;
  uint64_t audits;
  uint64_t mismatches;
} hotstart_stats;

/** Writes `size` bytes, which is sizeof(hotstart_stats). Fields that it does not know are zero. */
hotstart_status hotstart_cache_stats(const hotstart_cache* cache, hotstart_stats* stats,
                                     size_t size);

/* Claims: hotstart_cache_get_or_compile in steps, for a compiler that cannot be a callback */

/** A claim holds either the entry or the turn to compile it. */
hotstart_status hotstart_cache_claim(hotstart_cache* cache, const hotstart_key* key,
                                     const hotstart_options* options, hotstart_claim** claim);
/** Passes the turn on to a waiter, if the claim has not published. */
void hotstart_claim_free(hotstart_claim* claim);
/** Gives the entry, or HOTSTART_MISS if it is the caller's turn. */
hotstart_status hotstart_claim_entry(const hotstart_claim* claim, hotstart_entry** entry);
/** Where the results go. The claim owns them. */
hotstart_files* hotstart_claim_files(hotstart_claim* claim);
/** Stores the claim's files and wakes the waiters. `entry` may be NULL. */
hotstart_status hotstart_claim_publish(hotstart_claim* claim, hotstart_entry** entry);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#endif
