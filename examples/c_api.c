/* Compiles a function at run time and calls it, from C99. A second run starts no compiler.
 *
 *     cc -std=c99 c_api.c $(pkg-config --cflags --libs hotstart-c) -ldl */

#define _POSIX_C_SOURCE 200809L

#include <dlfcn.h>
#include <hotstart/hotstart.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static int compile(void* source, hotstart_files* files) {
  const char* scratch;
  char output[4096];
  if (hotstart_files_scratch(files, &scratch) != HOTSTART_OK) {
    return hotstart_files_fail(files, hotstart_error_message());
  }
  snprintf(output, sizeof output, "%s/kernel.so", scratch);
  setenv("OUTPUT", output, 1);

  FILE* compiler = popen("/usr/bin/cc -O2 -shared -fPIC -x c - -o \"$OUTPUT\"", "w");
  if (compiler == NULL) return hotstart_files_fail(files, "cannot start the compiler");
  fputs(source, compiler);
  if (pclose(compiler) != 0) return hotstart_files_fail(files, "the compiler failed");
  return hotstart_files_add_file(files, "kernel.so", output);
}

static void check(hotstart_status status) {
  if (status == HOTSTART_OK) return;
  fprintf(stderr, "%s\n", hotstart_error_message());
  exit(1);
}

int main(void) {
  char source[] = "int scale(int x) { return 6 * x; }";

  hotstart_cache* cache;
  check(hotstart_cache_new(NULL, &cache));

  /* A key remembers its first error, so these steps need no check of their own. */
  hotstart_key* key;
  check(hotstart_key_new("scale", &key));
  hotstart_key_add_text(key, "source", source);
  hotstart_key_add_text(key, "flags", "-O2");
  hotstart_key_add_file(key, "compiler", "/usr/bin/cc");
  hotstart_key_add_host(key, "host");

  hotstart_entry* entry;
  const char* path;
  check(hotstart_cache_get_or_compile(cache, key, compile, source, NULL, &entry));
  check(hotstart_entry_path(entry, "kernel.so", &path));

  void* library = dlopen(path, RTLD_NOW);
  if (library == NULL) {
    hotstart_cache_reject(cache, key, dlerror());
    return 1;
  }
  int (*scale)(int);
  *(void**)&scale = dlsym(library, "scale");
  const int answer = scale(7);

  hotstart_stats stats;
  check(hotstart_cache_stats(cache, &stats, sizeof stats));
  printf("%d, after %" PRIu64 " compiles\n", answer, stats.compiles);

  dlclose(library);
  hotstart_entry_free(entry);
  hotstart_key_free(key);
  hotstart_cache_free(cache);
  return answer == 42 ? 0 : 1;
}
