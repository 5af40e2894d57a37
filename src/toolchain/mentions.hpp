#pragma once

#include <compare>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "toolchain/inputs.hpp"
#include "toolchain/macros.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// The name of a file that a text asks for.
struct Mention {
  std::string name;
  /// Where it is looked for before the search path, if anywhere.
  std::string first_directory;
  /// Whether it is only tested for, so that no preprocessor lists it.
  bool is_test = false;

  /// Each path that it may stand for, in the order of a search.
  Words places(const Words& directories, Inputs& inputs) const;

  friend auto operator<=>(const Mention&, const Mention&) = default;
};

/// The headers that the texts of one compile may ask for, whatever conditions they are under.
class Mentions {
 public:
  /// Takes the macros and the forced includes from `options`.
  explicit Mentions(const Words& options);

  /// Adds the names that the text spells out, and keeps what depends on macros for later, since any
  /// other text may define those.
  void add_text(const std::string& file, std::string_view text);

  /// These add what `__has_include` and `#include MACRO` may ask for with the macros so far. They
  /// throw Uncacheable if that cannot be bounded.
  void expand_tests();
  void expand_includes();
  /// See Macros::identifiers.
  [[nodiscard]] const std::set<std::string>& identifiers() const { return macros_.identifiers(); }

  /// Those that were added since the last call.
  std::vector<Mention> take();

  /// Gives each to `follow`, which may add texts, until expanding finds no more.
  void follow_all(const std::function<void(const Mention&)>& follow);

  /// The directories of the texts with an `#include MACRO`.
  [[nodiscard]] std::set<std::string> computing_directories() const {
    return directories_of(includes_);
  }

 private:
  struct Computed {
    Tokens tokens;
    std::string directory;
  };

  /// `name` is as Macros gives it.
  void add(std::string_view name, const std::string& directory, bool is_test);
  static std::set<std::string> directories_of(const std::vector<Computed>& directives);

  Macros macros_;
  std::vector<Computed> tests_;
  std::vector<Computed> includes_;
  std::set<Mention> known_;
  std::vector<Mention> fresh_;
};

/// The directories that `-I` and its kin name.
Words include_directories(const Words& options);

/// What `-D` defines, each as the line `#define NAME BODY`.
Words defined_by(const Words& options);

}  // namespace hotstart::toolchain
