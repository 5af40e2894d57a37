#pragma once

#include <cstdint>
#include <string>

#include "campaign.hpp"

namespace hotstart::torture {

/// What a worker asks for, and its one right result. Half of the keys have variants: the result of
/// some follows from a value, and that of others from a header in the caller's tree.
class Kernel {
 public:
  static constexpr std::uint64_t kKeys = 12'000;

  /// Before any is made.
  static void write_trees(const Site& site);

  /// `account` is the adapter's name, under which its hits are counted.
  Kernel(const Site& site, std::string account, std::mt19937_64& random);

  [[nodiscard]] const Key& key() const noexcept { return key_; }
  [[nodiscard]] const Options& options() const noexcept { return options_; }
  [[nodiscard]] bool is_variant() const noexcept { return number_ % 4 >= 2; }
  [[nodiscard]] Files compile() const;
  /// A few are large, and half compress well.
  [[nodiscard]] std::string code() const;
  [[nodiscard]] std::string name() const { return std::to_string(result_); }

 private:
  std::uint64_t number_;
  std::uint64_t variant_;
  std::uint64_t result_;
  Key key_;
  Options options_;
};

}  // namespace hotstart::torture
