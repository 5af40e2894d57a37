#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "hotstart/value.hpp"

namespace hotstart {

namespace detail {
/// The numbers are stored, and a lookup checks in this order.
enum class ConditionKind : std::uint8_t { value, variable, file, absence, listing, check, status };
}  // namespace detail

/// What a compile produced: the named members of an entry to be.
///
///     return hotstart::Files{{"kernel.so", scratch / "a.so"}, {"meta.json", "{}"}};
class Files {
 public:
  /// A member's bytes, or the file that has them.
  class Content : public std::variant<std::string, std::span<const std::byte>, File> {
   public:
    // NOLINTBEGIN(google-explicit-constructor)
    /// Text and ranges of bytes are the content itself, and are copied.
    Content(std::string text) : variant(std::move(text)) {}
    Content(std::string_view text) : variant(std::string(text)) {}
    Content(const char* text) : variant(std::string(text)) {}
    template <detail::ByteRange T>
    Content(const T& bytes) : Content(as_text(bytes)) {}
    /// A span of const bytes alone is borrowed, until the entry is published.
    template <std::size_t Extent>
    Content(std::span<const std::byte, Extent> bytes)
        : variant(std::span<const std::byte>(bytes)) {}
    /// A file is streamed when the entry is published, and keeps its permission bits.
    Content(File file) : variant(std::move(file)) {}
    Content(std::filesystem::path file) : variant(File(std::move(file))) {}
    // NOLINTEND(google-explicit-constructor)

   private:
    static std::string_view as_text(std::span<const std::byte> bytes) noexcept {
      return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    }
  };

  struct Member {
    std::string name;
    Content content;
  };

  Files() = default;
  Files(std::initializer_list<Member> members) : members_(members) {}

  Files& add(std::string name, Content content) {
    members_.push_back({std::move(name), std::move(content)});
    return *this;
  }

  // Each of these adds a condition: something that only the compile could discover, and without
  // which its result is wrong. A key keeps a variant for each set of conditions, up to 64, and a
  // lookup gives the latest whose conditions hold. For paths, see Options::roots.

  /// That file, such as an included header, has the content that it has now.
  Files& depends_on(const std::filesystem::path& path) { return on(Condition::file, path); }

  /// There is nothing at that path, such as an earlier directory of the include path.
  Files& depends_on_absence(const std::filesystem::path& path) {
    return on(Condition::absence, path);
  }

  /// That directory holds the names that it holds now.
  Files& depends_on_listing(const std::filesystem::path& path) {
    return on(Condition::listing, path);
  }

  /// The same kind of thing is at that path as now: nothing, a directory, a link to the same place,
  /// or a file of the same size that is as executable.
  Files& depends_on_status(const std::filesystem::path& path) {
    return on(Condition::status, path);
  }

  /// That environment variable has the value that it has now, or is still unset.
  Files& depends_on_variable(std::string name) { return on(Condition::variable, std::move(name)); }

  /// The caller's Options::values has this value under that name.
  Files& depends_on_value(std::string name, std::string value) {
    return on(Condition::value, std::move(name), std::move(value));
  }

  /// The caller's Options::check accepts the entry. `text`, such as a guard's expression, tells
  /// this variant from the key's others.
  Files& depends_on_check(std::string name, std::string text) {
    return on(Condition::check, std::move(name), std::move(text));
  }

  /// States what the compile cost, which guides eviction and counts as saved on each hit. The
  /// default is the time since the claim, or zero for Cache::put.
  Files& compile_time(std::chrono::nanoseconds time) {
    compile_time_ = time;
    return *this;
  }

  /// Whether two contents of the named member mean the same. One that is absent is empty.
  using Comparison =
      std::function<bool(std::string_view name, std::string_view stored, std::string_view fresh)>;

  /// For a compiler whose output is not reproducible. Only an audit calls `same`, inside `publish`,
  /// for each member whose bytes differ. What it throws reaches the caller.
  Files& compare_with(Comparison same) {
    comparison_ = std::move(same);
    return *this;
  }

 private:
  friend struct detail::Access;

  using Condition = detail::ConditionKind;

  struct Dependency {
    Condition kind;
    std::string name;
    /// For a status or a listing: what the compile saw there. Empty for what is there now.
    std::string text;
  };

  Files& on(Condition kind, std::string name, std::string text = {}) {
    dependencies_.push_back({kind, std::move(name), std::move(text)});
    return *this;
  }

  std::vector<Member> members_;
  std::vector<Dependency> dependencies_;
  std::optional<std::chrono::nanoseconds> compile_time_;
  Comparison comparison_;
};

}  // namespace hotstart
