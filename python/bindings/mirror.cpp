#include "mirror/mirror.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "interpreter.hpp"
#include "module.hpp"
#include "os/run_tally.hpp"
#include "os/scratch.hpp"
#include "path.hpp"

namespace hotstart::python {
namespace {

// A directory of this process alone, for a framework that knows no other kind of cache. Its path
// stays while the scope that it mirrors changes. Python makes sure of one call at a time.
class PrivateDirectory {
 public:
  PrivateDirectory() : state_(without_gil([] { return std::make_unique<State>(); })) {}
  PrivateDirectory(const PrivateDirectory&) = delete;
  PrivateDirectory& operator=(const PrivateDirectory&) = delete;
  ~PrivateDirectory() { close(); }

  [[nodiscard]] nb::object path() const { return to_str(state().scratch.path()); }

  // Publishes to the scope so far, then replaces the files by those of `scope`.
  std::size_t mirror(const Key& scope) {
    State& own = state();
    return without_gil([&] {
      own.stop();
      return own.mirror.emplace(own.store, scope, own.scratch.path()).restored();
    });
  }

  void close() {
    std::unique_ptr<State> state = std::move(state_);
    if (!state) return;
    if (state->scratch.inherited()) {
      // In the child of a fork, its thread is gone and its locks may be held for ever.
      [[maybe_unused]] const State* const leaked = state.release();
      return;
    }
    const ReleasedGil released;
    state->stop();
    state.reset();
  }

 private:
  struct State {
    void stop() {
      if (mirror) mirror->finish(mirror::Writer::succeeded);
      mirror.reset();
    }

    mirror::Store store;
    os::ScratchDirectory scratch;
    std::optional<mirror::Mirror> mirror;
  };

  [[nodiscard]] State& state() const {
    if (!state_ || state_->scratch.inherited()) throw UsageError("the directory is closed");
    return *state_;
  }

  std::unique_ptr<State> state_;
};

}  // namespace

void bind_mirror(nb::module_& module) {
  nb::class_<PrivateDirectory>(module, "PrivateDirectory")
      .def(nb::init<>())
      .def_prop_ro("path", &PrivateDirectory::path)
      .def("mirror", &PrivateDirectory::mirror)
      .def("close", &PrivateDirectory::close);
  module.def("add_to_run", [](std::uint64_t hits, std::uint64_t compiles) {
    os::add_to_run({.hits = hits, .compiles = compiles});
  });
}

}  // namespace hotstart::python
