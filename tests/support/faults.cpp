#include "support/faults.hpp"

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "base/os/mount.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::test {

class Faults::Seam final : public os::Interceptor {
 public:
  struct State {
    std::shared_ptr<const Rule> rule;
    std::chrono::nanoseconds offset{};
    bool network = false;
    bool dated_by_writers = false;
    std::optional<std::string> noexec_below;
  };

  // Leaked, since a heartbeat's thread may outlive its test by a moment.
  static Seam& instance() {
    static auto* const seam = new Seam;
    return *seam;
  }

  template <class F>
  auto with_state(F use) {
    const std::lock_guard lock(mutex_);
    return use(state_);
  }

  int before(os::Call call, std::string_view path) override {
    const auto rule = with_state([](const State& state) { return state.rule; });
    return rule && *rule ? (*rule)(call, path) : 0;
  }

  std::chrono::nanoseconds clock_offset() override {
    return with_state([](const State& state) { return state.offset; });
  }

  void describe_mount(std::string_view path, os::Mount& mount) override {
    with_state([&](const State& state) {
      mount.network |= state.network;
      mount.dated_by_writers |= state.dated_by_writers;
      mount.noexec |= state.noexec_below && path.starts_with(*state.noexec_below);
    });
  }

 private:
  detail::Mutex mutex_;
  State state_;
};

Faults::Faults() : seam_(Seam::instance()) { os::interceptor.store(&seam_); }

Faults::~Faults() {
  os::interceptor.store(nullptr);
  seam_.with_state([](Seam::State& state) { state = {}; });
}

void Faults::set_rule(Rule rule) {
  seam_.with_state(
      [&](Seam::State& state) { state.rule = std::make_shared<Rule>(std::move(rule)); });
}

void Faults::fail(os::Call call, int error, const std::string& part) {
  set_rule([=](os::Call made, std::string_view path) {
    return made == call && path.find(part) != std::string_view::npos ? error : 0;
  });
}

void Faults::advance_clocks(std::chrono::nanoseconds time) {
  seam_.with_state([&](Seam::State& state) { state.offset += time; });
}

void Faults::pretend_network() {
  seam_.with_state([](Seam::State& state) { state.network = true; });
}

void Faults::pretend_writers_clocks() {
  seam_.with_state([](Seam::State& state) { state.network = state.dated_by_writers = true; });
}

void Faults::pretend_noexec(const std::string& below) {
  seam_.with_state([&](Seam::State& state) { state.noexec_below = below; });
}

}  // namespace hotstart::test
