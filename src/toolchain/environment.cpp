#include "toolchain/environment.hpp"

#include <algorithm>
#include <span>

#include "base/encoding/sha256.hpp"
#include "base/os/identity.hpp"
#include "base/os/process.hpp"
#include "toolchain/preload.hpp"

namespace hotstart::toolchain {
namespace {

/// A shell sets these anew, and each is read for where it is and not for what it says.
constexpr std::string_view kOfPlace = "_ PWD OLDPWD SHLVL MAKEFLAGS MFLAGS CARGO_MAKEFLAGS";
constexpr std::string_view kOfCaller =
    "HOST HOSTNAME RANK LOCAL_RANK GROUP_RANK NODE_RANK ROLE_RANK MASTER_ADDR MASTER_PORT "
    "TMPDIR MAKELEVEL MAKE_TERMOUT MAKE_TERMERR TMUX TMUX_PANE STY WINDOWID INVOCATION_ID "
    "JOURNAL_STREAM";

constexpr std::string_view kPrefixesOfCaller =
    "HOTSTART_ _HOTSTART_ SSH_ XDG_SESSION_ SLURM_ SLURMD_ PMI_ PMIX_ OMPI_COMM_WORLD_ "
    "TORCHELASTIC_ "
    "KUBERNETES_";

bool is_of_caller(std::string_view name) {
  static const Words names = split(kOfCaller, " ");
  static const Words prefixes = split(kPrefixesOfCaller, " ");
  return std::ranges::count(names, name) != 0 ||
         std::ranges::any_of(prefixes, [&](auto& prefix) { return name.starts_with(prefix); });
}

}  // namespace

void add_variable(const std::string& name, Roots& roots, std::vector<Key::Field>& fields) {
  std::erase_if(fields, [&](const Key::Field& field) { return field.name == '$' + name; });
  const auto value = name == "LD_PRELOAD" ? users_preload() : os::variable(name.c_str());
  const Sha256::Result digest = Sha256::of(roots.abstract_argument(value.value_or("")));
  fields.push_back({'$' + name, value ? Value(std::as_bytes(std::span(digest))) : Value()});
}

Words counted_variables() {
  const Words of_place = split(kOfPlace, " ");
  Words names = os::environment_names("");
  std::erase_if(names, [&](const std::string& name) {
    return is_of_caller(name) || std::ranges::count(of_place, name) != 0 ||
           (name == "LD_PRELOAD" && !users_preload());
  });
  std::ranges::sort(names);
  return names;
}

void add_environment(Roots& roots, std::vector<Key::Field>& fields) {
  for (const std::string& name : counted_variables()) add_variable(name, roots, fields);
}

void add_mentioned_variables(std::string_view text, std::set<std::string>& names) {
  const auto is_in_name = [](char c) {
    return (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  constexpr std::ptrdiff_t kShortest = 3;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* const start = std::find_if(at, text.end(), is_in_name);
    at = std::find_if_not(start, text.end(), is_in_name);
    // Ours steer the cache, and every program that links the library names them.
    const std::string_view name(start, at);
    if (at - start >= kShortest && is_of_caller(name) &&
        name.find("HOTSTART_") == std::string_view::npos) {
      names.emplace(name);
    }
  }
}

}  // namespace hotstart::toolchain
