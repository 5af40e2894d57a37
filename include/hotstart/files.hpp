#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "hotstart/value.hpp"

namespace hotstart {

/// What a compile produced: the named members of an entry to be.
///
///     return hotstart::Files{{"kernel.so", hotstart::File(output)}, {"meta.json", "{}"}};
class Files {
 public:
  /// A string is the content itself. A span is borrowed until the entry is published. A File is
  /// streamed at that time, and keeps its permission bits.
  using Content = std::variant<std::string, std::span<const std::byte>, File>;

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

  /// Records an input that only the compile could discover, such as an included header. The entry
  /// is a hit only while that file has the same content. See Options::roots.
  Files& depends_on(std::filesystem::path path) {
    inputs_.push_back(std::move(path));
    return *this;
  }

  /// Records a place where the compile found no file, such as an earlier directory of the include
  /// path. The entry is a hit only while there is still none.
  Files& depends_on_absence(std::filesystem::path path) {
    absent_inputs_.push_back(std::move(path));
    return *this;
  }

  /// States what the compile cost, which guides eviction and counts as saved on each hit. The
  /// default is the time since the claim, or zero for Cache::put.
  Files& compile_time(std::chrono::nanoseconds time) {
    compile_time_ = time;
    return *this;
  }

 private:
  friend struct detail::Access;

  std::vector<Member> members_;
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::filesystem::path> absent_inputs_;
  std::optional<std::chrono::nanoseconds> compile_time_;
};

}  // namespace hotstart
