#include "hotstart/cache.hpp"

#include <nanobind/stl/optional.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "api/wired_cache.hpp"
#include "core/cache/bypass.hpp"
#include "core/entry/observed.hpp"
#include "core/key/access.hpp"
#include "core/settings/config.hpp"
#include "interpreter.hpp"
#include "module.hpp"
#include "path.hpp"
#include "text.hpp"

// The native halves of Cache, Claim and Files. Their Python halves check the arguments, and call
// the compile, so that no C++ frame lies between it and its caller.

namespace hotstart::python {
namespace {

std::string text_of(nb::handle bytes) { return std::string(view_of(nb::cast<nb::bytes>(bytes))); }

bool is_true(nb::handle answer) {
  const int truth = PyObject_IsTrue(answer.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

// Files, and the Python objects whose memory they borrow.
class BorrowedFiles {
 public:
  // `members` holds pairs of a name and a File or a memoryview, and `conditions` the name of a
  // keyword of Files or "obstacle", a name and a text. `same` is a comparison, or None.
  BorrowedFiles(const nb::list& members, const nb::list& conditions,
                std::optional<double> compile_seconds, nb::handle same) {
    if (!same.is_none()) compare_with(same);
    for (const nb::handle member : members) add(encode(member[0], kFileName), member[1]);
    for (const nb::handle row : conditions) {
      depend(encode(row[0], kExact), text_of(row[1]), text_of(row[2]));
    }
    if (compile_seconds) {
      files_.compile_time(std::chrono::round<std::chrono::nanoseconds>(
          std::chrono::duration<double>(*compile_seconds)));
    }
  }

  [[nodiscard]] const Files& files() const { return files_; }

 private:
  void compare_with(nb::handle same) {
    views_.append(same);
    files_.compare_with([same](auto name, std::string_view stored, std::string_view fresh) {
      const HeldGil gil;
      const nb::tuple arguments =
          nb::make_tuple(decode(name, kFileName), nb::bytes(stored.data(), stored.size()),
                         nb::bytes(fresh.data(), fresh.size()));
      return is_true(checked([&] { return PyObject_CallObject(same.ptr(), arguments.ptr()); }));
    });
  }

  void depend(std::string_view keyword, std::string name, std::string text) {
    if (keyword == "depends_on") {
      detail::Access::depend(files_, detail::ConditionKind::file, name, text);
    } else if (keyword == "depends_on_absence") {
      files_.depends_on_absence(name);
    } else if (keyword == "depends_on_listings") {
      detail::Access::depend(files_, detail::ConditionKind::listing, name, text);
    } else if (keyword == "depends_on_status") {
      detail::Access::depend(files_, detail::ConditionKind::status, name, text);
    } else if (keyword == "obstacle") {
      detail::Access::depend(files_, entry::kObstacle, name, text);
    } else if (keyword == "depends_on_variables") {
      files_.depends_on_variable(std::move(name));
    } else if (keyword == "depends_on_values") {
      files_.depends_on_value(std::move(name), std::move(text));
    } else {
      files_.depends_on_check(std::move(name), std::move(text));
    }
  }

  void add(std::string name, const nb::object& content) {
    if (nb::isinstance<File>(content)) {
      files_.add(std::move(name), nb::cast<const File&>(content));
      return;
    }
    const auto view =
        checked([&] { return PyMemoryView_GetContiguous(content.ptr(), PyBUF_READ, 'C'); });
    views_.append(view);
    const Py_buffer* const buffer = PyMemoryView_GET_BUFFER(view.ptr());
    files_.add(std::move(name), std::span(static_cast<const std::byte*>(buffer->buf),
                                          static_cast<std::size_t>(buffer->len)));
  }

  nb::list views_;
  Files files_;
};

// A Claim that no misuse from Python can crash. Its members are guarded by the GIL.
class SharedClaim {
 public:
  explicit SharedClaim(Claim claim) : is_audit_(claim.is_audit()) {
    if (const auto& found = claim.entry()) {
      entry_ = nb::cast(*found, nb::rv_policy::copy);
    } else {
      miss_reason_ = decode(claim.miss_reason(), "replace");
      turn_ = std::make_unique<Claim>(std::move(claim));
    }
  }
  SharedClaim(SharedClaim&&) noexcept = default;
  ~SharedClaim() { drop_turn(); }

  [[nodiscard]] nb::object entry() const { return entry_; }
  [[nodiscard]] nb::str miss_reason() const { return miss_reason_; }
  [[nodiscard]] bool is_audit() const { return is_audit_ && entry_.is_none(); }

  nb::object scratch() {
    return to_pathlib(use_turn([](Claim& turn) { return turn.scratch(); }));
  }

  nb::object publish(const BorrowedFiles& files) {
    entry_ = nb::cast(use_turn([&](Claim& turn) { return turn.publish(files.files()); }));
    miss_reason_ = nb::str("");
    drop_turn();
    return entry_;
  }

  void release() {
    released_ = true;
    if (!busy_) drop_turn();
  }

 private:
  template <class F>
  std::invoke_result_t<F&, Claim&> use_turn(F use) {
    if (!entry_.is_none()) throw UsageError("this claim already has an entry: use claim.entry");
    if (busy_) throw UsageError("another thread is using this claim");
    if (released_) throw UsageError("this claim was released: claim the key again");
    struct Busy {
      SharedClaim& claim;
      ~Busy() {
        claim.busy_ = false;
        if (claim.released_) claim.drop_turn();
      }
    };
    busy_ = true;
    const Busy busy{*this};
    return without_gil([&] { return use(*turn_); });
  }

  // Giving up removes files, and may join a thread that is waiting for the GIL to log.
  void drop_turn() noexcept {
    if (auto turn = std::move(turn_)) without_gil([&] { turn.reset(); });
  }

  std::unique_ptr<Claim> turn_;
  nb::object entry_ = nb::none();
  nb::str miss_reason_{""};
  bool is_audit_;
  bool busy_ = false;
  bool released_ = false;
};

// `call` holds the roots, pairs of a name and a value, the check or None, and the adapter's name.
// The options borrow the check.
Options options_with(const nb::tuple& call) {
  Options options{.on_wait = check_signals, .adapter = text_of(call[3])};
  for (const nb::handle root : call[0]) options.roots.push_back(to_path(root));
  for (const nb::handle pair : call[1]) options.values[text_of(pair[0])] = text_of(pair[1]);
  if (const nb::handle check = call[2]; !check.is_none()) {
    options.check = [check](const Entry& entry) {
      const HeldGil gil;
      const nb::object handle = nb::cast(entry, nb::rv_policy::copy);
      try {
        return is_true(checked([&] { return PyObject_CallOneArg(check.ptr(), handle.ptr()); }));
      } catch (const nb::python_error& error) {
        if (!error.matches(nb::module_::import_("hotstart._native").attr("StaleError"))) throw;
        throw StaleError(encode(nb::str(error.value()), kShown));
      }
    };
  }
  return options;
}

class OpenBypass {
 public:
  explicit OpenBypass(std::unique_ptr<detail::Bypass> bypass) : bypass_(std::move(bypass)) {}

  void end() {
    without_gil([bypass = std::move(bypass_)]() mutable { bypass.reset(); });
  }

 private:
  std::shared_ptr<detail::Bypass> bypass_;
};

// A Cache, all of whose work is done without the GIL.
class UnlockedCache {
 public:
  explicit UnlockedCache(const nb::dict& texts) {
    Settings settings;
    for (const auto [name, text] : texts) {
      settings.set(encode(name, kExact), view_of(nb::cast<nb::bytes>(text)));
    }
    without_gil([&] { cache_ = std::make_shared<detail::WiredCache>(settings); });
  }
  UnlockedCache(const UnlockedCache&) = delete;
  UnlockedCache& operator=(const UnlockedCache&) = delete;
  ~UnlockedCache() {
    without_gil([&] { cache_.reset(); });
  }

  std::optional<Entry> get(const Key& key, const nb::tuple& call) {
    const Options options = options_with(call);
    return without_gil([&] { return cache_->get(key, options); });
  }

  std::optional<Entry> peek(const Key& key, const nb::tuple& call) {
    const Options options = options_with(call);
    return without_gil([&] { return cache_->peek(key, options); });
  }

  Entry put(const Key& key, const BorrowedFiles& files, const nb::tuple& call) {
    const Options options = options_with(call);
    return without_gil([&] { return cache_->put(key, files.files(), options); });
  }

  std::optional<Entry> get_unshared(const Key& key) {
    return without_gil([&] { return cache_->peek(key, {}, detail::Reach::unshared); });
  }

  void put_unshared(const Key& key, const BorrowedFiles& files) {
    without_gil([&] { cache_->put(key, files.files(), {}, detail::Reach::unshared); });
  }

  SharedClaim claim(const Key& key, std::optional<std::int64_t> max_wait_ms, const nb::tuple& call,
                    nb::handle on_wait, std::optional<bool> audit) {
    Options options = options_with(call);
    options.audit = audit;
    if (max_wait_ms) options.max_wait = std::chrono::milliseconds(*max_wait_ms);
    options.on_wait = [on_wait] {
      const HeldGil gil;
      check_signals();
      if (!on_wait.is_none()) checked([&] { return PyObject_CallNoArgs(on_wait.ptr()); });
    };
    return SharedClaim(without_gil([&] { return cache_->claim(key, options); }));
  }

  void reject(const Key& key, const nb::bytes& why, const nb::bytes& adapter) {
    without_gil(
        [&, text = view_of(why), name = view_of(adapter)] { cache_->reject(key, text, name); });
  }

  OpenBypass bypass(const Key& key, const nb::bytes& why, const nb::bytes& adapter) {
    return OpenBypass(without_gil([&, text = view_of(why), name = std::string(view_of(adapter))] {
      return std::make_unique<detail::Bypass>(cache_, key, name, text);
    }));
  }

  [[nodiscard]] bool chooses_audit() const { return cache_->chooses_audit({}); }
  [[nodiscard]] bool has_remotes() const { return !cache_->config().remotes.empty(); }

  nb::str why(const Key& key, const nb::tuple& call) {
    const Options options = options_with(call);
    return decode(without_gil([&] { return cache_->why(key, options); }), kFileName);
  }

  [[nodiscard]] nb::dict stats() const {
    const Stats stats = without_gil([&] { return cache_->stats(); });
    nb::dict fields;
    fields["hits"] = stats.hits;
    fields["misses"] = stats.misses;
    fields["compiles"] = stats.compiles;
    fields["waits"] = stats.waits;
    fields["damaged"] = stats.damaged;
    fields["stale"] = stats.stale;
    fields["rejections"] = stats.rejections;
    fields["audits"] = stats.audits;
    fields["mismatches"] = stats.mismatches;
    fields["evictions"] = stats.evictions;
    fields["errors"] = stats.errors;
    fields["seconds_compiling"] = stats.seconds_compiling;
    fields["seconds_waiting"] = stats.seconds_waiting;
    fields["seconds_saved"] = stats.seconds_saved;
    fields["entries"] = stats.entries;
    fields["bytes"] = stats.bytes;
    return fields;
  }

 private:
  std::shared_ptr<detail::WiredCache> cache_;
};

std::optional<std::int64_t> parse_max_wait(const nb::bytes& text) {
  const auto parsed = Settings{}.set("max_wait", view_of(text)).max_wait;
  return parsed ? std::optional(parsed->count()) : std::nullopt;
}

// As `hotstart config` shows them, for adapters that read caches other than ours.
nb::dict settings_in_force() {
  nb::dict values;
  for (const settings::Config::Row& row : settings::load_config().rows) {
    values[nb::str(row.name.data(), row.name.size())] =
        nb::bytes(row.value.data(), row.value.size());
  }
  return values;
}

}  // namespace

void bind_cache(nb::module_& module) {
  using nb::arg;
  nb::class_<BorrowedFiles>(module, "Files")
      .def(nb::init<const nb::list&, const nb::list&, std::optional<double>, nb::handle>(), arg(),
           arg(), arg().none(), arg().none());
  nb::class_<SharedClaim>(module, "Claim")
      .def_prop_ro("entry", &SharedClaim::entry)
      .def_prop_ro("miss_reason", &SharedClaim::miss_reason)
      .def_prop_ro("is_audit", &SharedClaim::is_audit)
      .def("scratch", &SharedClaim::scratch)
      .def("publish", &SharedClaim::publish)
      .def("release", &SharedClaim::release);
  nb::class_<OpenBypass>(module, "Bypass")
      .def("__enter__", [](const OpenBypass& /*bypass*/) {})
      .def("__exit__", [](OpenBypass& bypass, const nb::args& /*error*/) { bypass.end(); });
  nb::class_<UnlockedCache>(module, "Cache")
      .def(nb::init<const nb::dict&>())
      .def("get", &UnlockedCache::get)
      .def("peek", &UnlockedCache::peek)
      .def("put", &UnlockedCache::put)
      .def("get_unshared", &UnlockedCache::get_unshared)
      .def("put_unshared", &UnlockedCache::put_unshared)
      .def("claim", &UnlockedCache::claim, arg(), arg().none(), arg(), arg().none(), arg().none())
      .def("chooses_audit", &UnlockedCache::chooses_audit)
      .def("reject", &UnlockedCache::reject)
      .def("bypass", &UnlockedCache::bypass)
      .def("has_remotes", &UnlockedCache::has_remotes)
      .def("why", &UnlockedCache::why)
      .def("stats", &UnlockedCache::stats);
  module.def("parse_max_wait", parse_max_wait);
  module.def("settings_in_force", settings_in_force);
}

}  // namespace hotstart::python
