#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "toolchain/tracer/calls.hpp"
#include "toolchain/tracer/effects.hpp"
#include "toolchain/tracer/tracee.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {

/// A call that would not do under a tracer what it does without one.
class Untraceable : public Uncacheable {
 public:
  using Uncacheable::Uncacheable;
};

/// Works out from a command's system calls what it does. Any function throws Uncacheable for what
/// cannot be replayed.
class Interpreter {
 public:
  struct Request {
    std::uint32_t architecture = 0;
    std::uint64_t number = 0;
    std::array<std::uint64_t, 6> arguments{};
  };

  /// What is kept for each thread.
  struct Thread {
    Tracee tracee;
    bool overwrites = false;
    /// An older output that its program opens only to remove it faster.
    std::string unread{};
    /// What its current call changes, if it succeeds.
    std::vector<Effects::Change> changes{};
  };

  Interpreter(bool is_compiler, bool knows_input, Effects::OnRead on_read)
      : is_compiler_(is_compiler),
        knows_input_(knows_input),
        effects_(is_compiler, std::move(on_read)) {}

  /// The part of `begin_call` that throws Untraceable.
  static void check_traceable(const Tracee& tracee, const Request& request);

  void begin_call(Thread& thread, const Request& request);
  void end_call(Thread& thread, bool has_failed);
  /// For a thread that has just become another program.
  void begin_program(Thread& thread);
  /// For a thread that is seen for the first time, or has become another program.
  static void identify(Thread& thread);
  void note_member(pid_t id) { members_.insert(id); }

  Trace finish();

 private:
  using Identity = std::pair<std::uint64_t, std::uint64_t>;

  /// Empty for a call about a descriptor that has no path.
  [[nodiscard]] Effects::Name name_in(const Thread& thread, const Request& request,
                                      const Call& call, bool follow) const;
  void use(const Effects::Name& name, Effects::Use use);
  void prepare(Thread& thread, const Effects::Name& name, Effects::Edit edit);
  void open(Thread& thread, Effects::Name name, std::uint64_t flags);
  void execute(Effects::Name name);
  void rename(Thread& thread, const Request& request, const Call& call);
  void connect(const Thread& thread, const Request& request);
  void check_descriptor(const std::optional<os::Status>& file) const;

  bool is_compiler_;
  bool knows_input_;
  Effects effects_;
  Trace trace_;
  /// What the command was given open, other than its stdout and stderr, and the terminal.
  std::set<Identity> foreign_;
  std::optional<Identity> input_;
  std::set<pid_t> members_;
  bool has_begun_ = false;
};

}  // namespace hotstart::toolchain
