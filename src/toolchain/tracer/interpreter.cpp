#include "toolchain/tracer/interpreter.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/encoding/wire.hpp"
#include "base/os/process.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/libraries.hpp"

namespace hotstart::toolchain {
namespace {

using Edit = Effects::Edit;
using Use = Effects::Use;
using Request = Interpreter::Request;

constexpr int kMostInterpreters = 5;  // As in the kernel.
constexpr std::size_t kLongestFirstLine = 256;

std::uint64_t argument(const Request& request, int position) {
  return position == Call::kNone ? 0 : request.arguments.at(position);
}

int descriptor_in(const Request& request, int position) {
  return position == Call::kNone ? AT_FDCWD : static_cast<int>(argument(request, position));
}

/// What the kernel starts to run the file: the program after `#!`, or its dynamic loader.
std::string interpreter_of(const std::string& path) {
  const std::string start = os::read_file(path, kLongestFirstLine).value_or("");
  if (!start.starts_with("#!")) return dynamic_loader_of(path);
  const Words words = split(start.substr(2, start.find('\n') - 2), " \t");
  return words.empty() ? "" : words[0];
}

/// Whether the program is known to look at an older output only in order to replace it.
bool overwrites(const Words& command) {
  if (command.empty()) return false;
  const std::string_view name = file_name(command[0]);
  Words options;
  std::ranges::copy_if(command, std::back_inserter(options),
                       [](const std::string& word) { return word.starts_with('-'); });
  if (name == "cp" || name == "mv") return options.empty() || options == Words{"-f"};
  if (name == "rm") return options == Words{"-f"};
  return is_compiler_named(name) ||
         is_one_of(name, {"cc1", "cc1plus", "f951", "as", "collect2", "ld", "rust-lld", "rustc"}) ||
         name.starts_with("ld.");
}

/// lld's output, unless it may be an input too.
std::string unread_by(const Words& command) {
  const auto flag = std::ranges::find(command, "-o");
  if (command.end() - flag < 2 || !command[0].ends_with("lld")) return {};
  const auto may_name_it = [&](const std::string& word) {
    return word.starts_with('@') || file_name(word) == file_name(flag[1]);
  };
  return std::ranges::count_if(command, may_name_it) == 1 ? flag[1] : "";
}

/// The descriptors through which make and cargo only hand out turns.
Words job_server() {
  Words numbers;
  for (const char* name : {"MAKEFLAGS", "CARGO_MAKEFLAGS"}) {
    const Words flags = split(os::variable(name).value_or(""), " ");
    for (const std::string& both : option_values(flags, {"--jobserver-auth", "--jobserver-fds"})) {
      append(numbers, split(both, ","));
    }
  }
  return numbers;
}

}  // namespace

void Interpreter::check_traceable(const Tracee& tracee, const Request& request) {
  const Call call = call_numbered(request.architecture, request.number);
  if (call.kind == Call::Kind::trace ||
      (call.kind == Call::Kind::control && request.arguments[0] == PR_SET_PTRACER)) {
    throw Untraceable("it traces processes itself");
  }
  if (call.kind != Call::Kind::execute) return;
  const std::string name = tracee.text_at(argument(request, call.path));
  const std::string base = tracee.path_of(descriptor_in(request, call.directory));
  const std::string path = name.empty() ? base : path_in(base, name);
  const auto file = peek(path);
  if (file && file->is_file() &&
      ((file->mode & (S_ISUID | S_ISGID)) != 0 ||
       ::getxattr(path.c_str(), "security.capability", nullptr, 0) > 0)) {
    throw Untraceable("it runs " + path + ", which has privileges of its own");
  }
}

Effects::Name Interpreter::name_in(const Thread& thread, const Request& request, const Call& call,
                                   bool follow) const {
  std::string path = thread.tracee.text_at(argument(request, call.path));
  const int directory = descriptor_in(request, call.directory);
  if (!path.starts_with('/') && (!path.empty() || directory != AT_FDCWD)) {
    const std::string base = thread.tracee.path_of(directory);
    if (!base.starts_with('/')) return {};
    path = path.empty() ? effects_.shortened(base) : path_in(effects_.shortened(base), path);
  }
  // A final slash has a link followed, and is otherwise no part of the name.
  for (; path.size() > 1 && path.ends_with('/'); path.pop_back()) follow = true;
  return {std::move(path), follow, thread.tracee.id, is_compiler_ || thread.overwrites};
}

void Interpreter::begin_call(Thread& thread, const Request& request) {
  using Kind = Call::Kind;
  const Call call = call_numbered(request.architecture, request.number);
  // Until the first program starts, the process is still ours.
  if (!has_begun_ && call.kind != Kind::execute) return;
  check_traceable(thread.tracee, request);
  const std::uint64_t flags = argument(request, call.flags);
  const auto name = [&](bool follow) { return name_in(thread, request, call, follow); };
  const bool follows = (flags & AT_SYMLINK_NOFOLLOW) == 0;
  switch (call.kind) {
    case Kind::transfer:
      for (const int position : {call.directory, call.path}) {
        const int descriptor = descriptor_in(request, position);
        if (descriptor >= 0) check_descriptor(thread.tracee.status_of(descriptor));
      }
      return;
    case Kind::open:
      return open(thread, name(true), call.flags == Call::kNone ? O_WRONLY | O_TRUNC : flags);
    case Kind::open_how:
      return open(thread, name(true),
                  wire::Reader(thread.tracee.bytes_at(flags, sizeof flags)).plain<std::uint64_t>());
    case Kind::look:
      if ((flags & AT_EMPTY_PATH) != 0 &&
          thread.tracee.text_at(argument(request, call.path)).empty())
        return;
      return use(name(follows), Use::look);
    case Kind::look_at_link:
      return use(name(false), Use::look);
    case Kind::enter:
      return use(name(true), Use::enter);
    case Kind::list:
      return use(name(true), Use::list);
    case Kind::execute:
      return execute(name(true));
    case Kind::create:
      return prepare(thread, name(false), Edit::create);
    case Kind::remove:
      return prepare(thread, name(false), Edit::remove);
    case Kind::rename:
    case Kind::link:
      return rename(thread, request, call);
    case Kind::update:
    case Kind::update_link:
      return prepare(thread, name(follows && call.kind == Kind::update), Edit::update);
    case Kind::socket:
      // The C library tries local servers that are seldom there, which `connect` then shows.
      if (request.arguments[0] == AF_UNIX && (request.arguments[1] & 0xf) == SOCK_STREAM) return;
      throw Uncacheable("it uses the network");
    case Kind::connect:
      return connect(thread, request);
    case Kind::signal:
      if (members_.contains(static_cast<pid_t>(request.arguments[0]))) return;
      throw Uncacheable("it signals a process that it did not start");
    case Kind::host_name:
      trace_.asked_for_host_name = true;
      return;
    case Kind::harmless:
    case Kind::control:
    case Kind::trace:
      return;
    case Kind::unknown:
      throw Uncacheable(fmt::format("it makes the system call {}, whose effect is not known",
                                    name_of_call(request.architecture, request.number)));
  }
}

void Interpreter::end_call(Thread& thread, bool has_failed) {
  for (const Effects::Change& change : std::exchange(thread.changes, {})) {
    if (has_failed) {
      effects_.abandon(change);
    } else {
      effects_.commit(change);
    }
  }
}

void Interpreter::identify(Thread& thread) {
  const Words command = thread.tracee.command();
  thread.overwrites = overwrites(command);
  thread.unread = unread_by(command);
}

void Interpreter::begin_program(Thread& thread) {
  identify(thread);
  // Any program may read the clock or a file's time unseen, but these are there for that.
  const Words command = thread.tracee.command();
  const std::string_view program = command.empty() ? "" : file_name(command[0]);
  if (!is_compiler_ && is_one_of(program, {"date", "stat", "make", "gmake", "ninja", "rsync"})) {
    throw Uncacheable(fmt::format("it runs {}, which goes by the time", program));
  }
  if (std::exchange(has_begun_, true)) return;
  Words exempt = job_server();
  append(exempt, {"1", "2"});
  if (knows_input_) exempt.emplace_back("0");
  for (const std::string& number : thread.tracee.descriptors()) {
    const auto file = thread.tracee.status_of(std::stoi(number));
    if (!file || std::ranges::count(exempt, number) != 0) continue;
    if (number == "0") input_.emplace(file->device, file->inode);
    if (thread.tracee.path_of(std::stoi(number)) == "/dev/null") continue;
    foreign_.emplace(file->device, file->inode);
  }
  if (const auto terminal = peek("/dev/tty")) foreign_.emplace(terminal->device, terminal->inode);
}

Trace Interpreter::finish() {
  if (!has_begun_ || trace_.programs.empty()) throw Uncacheable("it could not be observed");
  effects_.finish(trace_);
  return std::move(trace_);
}

void Interpreter::use(const Effects::Name& name, Use use) {
  if (name.path.empty()) return;
  const auto descriptor = effects_.use(name, use);
  if (!descriptor || use < Use::read) return;
  // A compiler's reads are not seen, and its key does not say whether it has any input.
  const std::string& end = descriptor->end;
  if (is_compiler_)
    throw Uncacheable(name.path + " is not a plain file, so its content cannot be checked");
  if (!end.starts_with("/proc/")) check_descriptor(peek(end));
}

void Interpreter::prepare(Thread& thread, const Effects::Name& name, Edit edit) {
  if (name.path.empty()) return;
  if (auto change = effects_.prepare(name, edit)) thread.changes.push_back(std::move(*change));
}

void Interpreter::open(Thread& thread, Effects::Name name, std::uint64_t flags) {
  const auto has = [&](std::uint64_t wanted) { return (flags & wanted) == wanted; };
  name.follow = !has(O_NOFOLLOW) && !has(O_CREAT | O_EXCL);
  if (has(O_PATH) || has(O_DIRECTORY)) return use(name, Use::enter);
  if (has(O_CREAT | O_EXCL)) return prepare(thread, name, Edit::create);
  if (has(O_TRUNC)) return prepare(thread, name, Edit::replace);
  if (has(O_WRONLY | O_APPEND)) {
    name.overwrites = false;
    return prepare(thread, name, Edit::append);
  }
  if (!has(O_WRONLY)) use(name, name.path == thread.unread ? Use::look : Use::read);
  if (has(O_WRONLY) || has(O_RDWR) || has(O_CREAT)) prepare(thread, name, Edit::update);
}

void Interpreter::execute(Effects::Name name) {
  for (int depth = 0; depth <= kMostInterpreters && !name.path.empty(); ++depth) {
    use(name, Use::execute);
    const auto file = name.path.starts_with("/proc/") ? std::nullopt : peek(name.path);
    if (!file || !file->is_file()) return;
    if (depth == 0) trace_.programs.push_back(name.path);
    const std::string next = interpreter_of(name.path);
    const std::string base = effects_.shortened(Tracee{name.thread}.path_of(AT_FDCWD));
    name.path = next.empty() ? next : path_in(base, next);
  }
}

void Interpreter::rename(Thread& thread, const Request& request, const Call& call) {
  const int step = call.directory == Call::kNone ? 1 : 2;
  const Call second{call.kind, step == 1 ? Call::kNone : call.directory + step, call.path + step};
  const std::uint64_t flags = argument(request, call.flags);
  const Effects::Name from = name_in(thread, request, call, false);
  const Effects::Name to = name_in(thread, request, second, false);
  if (call.kind == Call::Kind::link) {
    use(from, Use::read);
  } else {
    prepare(thread, from, Edit::move_away);
  }
  const bool replaces = call.kind == Call::Kind::rename && flags == 0;
  prepare(thread, to,
          (flags & RENAME_EXCHANGE) != 0 ? Edit::move_away
          : replaces                     ? Edit::replace
                                         : Edit::create);
}

void Interpreter::connect(const Thread& thread, const Request& request) {
  const std::string path =
      thread.tracee.text_at(request.arguments[1] + offsetof(sockaddr_un, sun_path));
  if (!path.starts_with('/') || peek(path)) throw Uncacheable("it talks to a server");
  use({path, true, thread.tracee.id}, Use::look);
}

void Interpreter::check_descriptor(const std::optional<os::Status>& file) const {
  if (!file || !foreign_.contains({file->device, file->inode})) return;
  if (input_ == Identity(file->device, file->inode)) {
    throw Uncacheable("it reads standard input; give it files, and </dev/null");
  }
  throw Uncacheable("it uses the terminal, or a descriptor that it was given");
}

}  // namespace hotstart::toolchain
