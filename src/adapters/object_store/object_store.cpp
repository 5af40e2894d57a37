#include "hotstart/jit/object_store.hpp"

#include <fmt/core.h>

#include "api/wired_cache.hpp"
#include "base/os/process.hpp"
#include "core/key/access.hpp"
#include "core/key/key_stem.hpp"

namespace hotstart::jit {
namespace {

// An entry has one of these members.
constexpr std::string_view kObjectMember = "object.o";
constexpr std::string_view kLibraryMember = "library.so";

Files object_files(std::span<const std::byte> object) {
  if (object.empty()) throw UsageError("cannot store an object of no bytes");
  return {{std::string(kObjectMember), object}};
}

Files library_files(const std::filesystem::path& library) {
  return {{std::string(kLibraryMember), File(library)}};
}

Key scope_of(const Value& toolchain, const Value& target) {
  for (const auto& [name, value] : {std::pair("toolchain", &toolchain), {"target", &target}}) {
    if (*value == Value() || *value == Value("")) {
      throw UsageError(fmt::format(
          "an ObjectStore needs a {}, or it could give out code that was made with another", name));
    }
  }
  return Key("object_store", {{"target", target}, {"toolchain", toolchain}});
}

}  // namespace

struct ObjectStore::Keys : key::Stem {
  using Stem::Stem;
};

bool ObjectStore::Code::is_dynamic_library() const noexcept {
  return entry_.contains(kLibraryMember);
}

std::span<const std::byte> ObjectStore::Code::object() const { return entry_[kObjectMember]; }

std::vector<std::byte> ObjectStore::Code::writable_copy() const {
  const std::span<const std::byte> bytes = object();
  return {bytes.begin(), bytes.end()};
}

std::filesystem::path ObjectStore::Code::path() const { return entry_.path(kLibraryMember); }

std::string ObjectStore::Stats::text() const {
  return fmt::format("ObjectStore hits {} accesses {}", hits, accesses);
}

ObjectStore::ObjectStore(Cache& cache, const Value& toolchain, const Value& target)
    : cache_(cache),
      keys_(std::make_shared<const Keys>(scope_of(toolchain, target), "user_hash")) {}

std::filesystem::path ObjectStore::proteus_directory() {
  const std::string named = os::variable("PROTEUS_CACHE_DIR").value_or("");
  return named.empty() ? ".proteus" : named;
}

Key ObjectStore::key(const Value& hash) const { return keys_->with(hash); }

std::optional<ObjectStore::Code> ObjectStore::lookup(const Value& hash) {
  std::optional<Entry> entry =
      detail::Access::core(cache_).get_by_outline(keys_->outline(hash), [&] { return key(hash); });
  (entry ? hits_ : misses_).fetch_add(1, std::memory_order_relaxed);
  return entry ? std::optional(Code(std::move(*entry))) : std::nullopt;
}

ObjectStore::Code ObjectStore::store(const Value& hash, std::span<const std::byte> object) {
  return Code(cache_.put(key(hash), object_files(object)));
}

ObjectStore::Code ObjectStore::store_dynamic_library(const Value& hash,
                                                     const std::filesystem::path& library) {
  // An object that is stored between these two steps is replaced, by code that is as good.
  const Key wanted = key(hash);
  std::optional<Entry> stored = detail::Access::core(cache_).peek(wanted, {});
  if (stored && stored->contains(kObjectMember)) return Code(std::move(*stored));
  return Code(cache_.put(wanted, library_files(library)));
}

Claim ObjectStore::claim(const Value& hash, const Options& options) {
  Claim turn = cache_.claim(key(hash), options);
  (turn.entry() ? hits_ : misses_).fetch_add(1, std::memory_order_relaxed);
  return turn;
}

ObjectStore::Code ObjectStore::publish(Claim& turn, const Output& output) {
  return Code(turn.publish(std::visit(
      []<class T>(const T& made) {
        if constexpr (std::is_same_v<T, DynamicLibrary>) {
          return library_files(made.path);
        } else {
          return object_files(std::as_bytes(std::span(made)));
        }
      },
      output)));
}

void ObjectStore::reject(const Value& hash, std::string_view why) { cache_.reject(key(hash), why); }

ObjectStore::Stats ObjectStore::stats() const noexcept {
  const std::uint64_t hits = hits_.load(std::memory_order_relaxed);
  return {.hits = hits, .accesses = hits + misses_.load(std::memory_order_relaxed)};
}

}  // namespace hotstart::jit
