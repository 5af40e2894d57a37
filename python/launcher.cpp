// The `hotstart` command of a wheel, which runs the real one inside the installed package.
//
// The real one needs the libraries that the wheel bundles, and finds them by a relative path, so it
// cannot live in the scripts directory. auditwheel would put a Python script there in its place,
// and each `hotstart exec` would pay for an interpreter. This program needs only libc.

#include <glob.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

namespace {

// Where installers put packages, seen from the parent of the scripts directory.
constexpr std::array kPackageDirectories{
    "lib/python3.*/site-packages",    // venv, conda, --user, --prefix
    "lib64/python3.*/site-packages",  // Fedora and its kin
    "lib/python3*/dist-packages",     // Debian
    ".",                              // --target
};

int fail(const char* action, const char* path, const char* advice) {
  static_cast<void>(std::fprintf(stderr, "hotstart: cannot %s %s: %s%s\n", action, path,
                                 std::strerror(errno), advice));  // NOLINT(concurrency-mt-unsafe)
  return 1;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::array<char, PATH_MAX> scripts{};
  if (readlink("/proc/self/exe", scripts.data(), scripts.size() - 1) < 0) {
    return fail("read", "/proc/self/exe", "");
  }
  *std::strrchr(scripts.data(), '/') = '\0';

  std::array<char, 2 * PATH_MAX> pattern{};
  char* end = pattern.data();
  for (const char* letter = scripts.data(); *letter != '\0'; ++letter) {
    if (std::strchr("*?[\\", *letter) != nullptr) *end++ = '\\';
    *end++ = *letter;
  }
  for (const char* packages : kPackageDirectories) {
    static_cast<void>(std::snprintf(end, pattern.data() + pattern.size() - end,
                                    "/../%s/hotstart/_bin/hotstart", packages));
    glob_t found{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
    if (glob(pattern.data(), 0, nullptr, &found) != 0) continue;
    const char* const command = found.gl_pathv[found.gl_pathc - 1];
    execv(command, argv);
    return fail("run", command, "");
  }
  errno = ENOENT;
  return fail("find the Python package that belongs to", scripts.data(),
              ". Link to this command rather than copying it, or run hotstart/_bin/hotstart in "
              "the package.");
}
