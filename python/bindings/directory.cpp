#include "adapters/directory/synced_directory.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "base/os/scratch.hpp"
#include "insight/sinks/run_log.hpp"
#include "interpreter.hpp"
#include "module.hpp"
#include "path.hpp"

namespace hotstart::python {
namespace {

// A directory of this process alone, for a framework that knows no other kind of cache. Its path
// stays while the scope that it syncs changes. Python makes sure of one call at a time.
class PrivateDirectory {
 public:
  PrivateDirectory() : state_(without_gil([] { return std::make_unique<State>(); })) {}
  PrivateDirectory(const PrivateDirectory&) = delete;
  PrivateDirectory& operator=(const PrivateDirectory&) = delete;
  ~PrivateDirectory() { close(); }

  [[nodiscard]] nb::object path() const { return to_str(state().scratch.path()); }

  // Publishes to the scope so far, then replaces the files by those of `scope`.
  // `may_publish` is asked before each publication to that scope, on any thread.
  std::size_t sync_with(const Key& scope, nb::object may_publish) {
    State& own = state();
    without_gil([&] { own.stop(); });
    may_publish_ = std::move(may_publish);
    const auto ask = [question = may_publish_.ptr()] {
      if (question == Py_None) return true;
      const HeldGil held;
      return checked([&] { return PyObject_CallNoArgs(question); }).ptr() == Py_True;
    };
    return without_gil([&] {
      return own.synced.emplace(own.store, scope, own.scratch.path(), nullptr, false, ask)
          .restored();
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
    without_gil([&] {
      state->stop();
      state.reset();
    });
    may_publish_.reset();
  }

 private:
  struct State {
    void stop() {
      if (synced) synced->finish(directory::Writer::succeeded);
      synced.reset();
    }

    directory::Repository store;
    os::ScratchDirectory scratch;
    std::optional<directory::SyncedDirectory> synced;
  };

  [[nodiscard]] State& state() const {
    if (!state_ || state_->scratch.inherited()) throw UsageError("the directory is closed");
    return *state_;
  }

  nb::object may_publish_;
  std::unique_ptr<State> state_;
};

}  // namespace

void bind_directory(nb::module_& module) {
  nb::class_<PrivateDirectory>(module, "PrivateDirectory")
      .def(nb::init<>())
      .def_prop_ro("path", &PrivateDirectory::path)
      .def("sync_with", &PrivateDirectory::sync_with, nb::arg(),
           nb::arg("may_publish") = nb::none())
      .def("close", &PrivateDirectory::close);
  module.def("add_to_run", [](std::uint64_t hits, std::uint64_t compiles) {
    sinks::add_to_run({.hits = hits, .compiles = compiles});
  });
}

}  // namespace hotstart::python
