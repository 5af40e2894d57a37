#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/os/interceptor.hpp"
#include "hotstart/jit/shared_library.hpp"
#include "support/workspace.hpp"

namespace hotstart::test {

using jit::SharedLibrary;
using Source = SharedLibrary::Source;

/// What the library's function `f` returned, and how many compiles it took to get it.
using Seen = std::pair<int, std::uint64_t>;
inline Seen compiled(int value) { return {value, 1}; }
inline Seen hit(int value) { return {value, 0}; }

/// C source whose `f` returns `expression`.
inline Source returning(const std::string& expression, std::vector<std::string> flags = {},
                        const std::string& preamble = "", std::string compiler = "gcc") {
  return {.text = preamble + "\nint f(void) { return " + expression + "; }\n",
          .flags = std::move(flags),
          .language = SharedLibrary::Language::c,
          .compiler = std::move(compiler)};
}

/// Installed for as long as it lives.
class Spawns : public os::Interceptor {
 public:
  Spawns() { os::interceptor = this; }
  Spawns(const Spawns&) = delete;
  Spawns& operator=(const Spawns&) = delete;
  ~Spawns() override { os::interceptor = nullptr; }

  int before(os::Call call, std::string_view /*path*/) override {
    if (call != os::Call::spawn) return 0;
    ++count;
    return error;
  }

  int count = 0;
  int error = 0;
};

class JitTest : public Workspace {
 protected:
  [[nodiscard]] Cache open() const { return Cache({.dir = top / "cache"}); }

  /// Through a Cache of its own, as a new process would.
  [[nodiscard]] Seen load(const Source& source) const {
    Cache cache = open();
    const SharedLibrary library(cache, source);
    return {library.symbol<int()>("f")(), cache.stats().compiles};
  }

  /// A wrapper of gcc that runs `action` before each real compile.
  std::string gcc_after(const std::string& action) {
    return write_script("wrapper", "case \" $* \" in *' -### '*|*' -M '*) ;; *) " + action +
                                       ";; esac\nexec gcc \"$@\"");
  }
};

/// The message of the E that `action` throws.
template <class E, class F>
std::string message_of(F action) {
  try {
    static_cast<void>(action());
  } catch (const E& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace hotstart::test
