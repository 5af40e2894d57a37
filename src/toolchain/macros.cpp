#include "toolchain/macros.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "toolchain/uncacheable.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {
namespace {

using TokenSpan = std::span<const Token>;

/// Macros that refer to each other never run out of expansions.
constexpr std::size_t kMostExpandedBytes = 1 << 19;

bool is_builtin_test(std::string_view name) {
  return is_one_of(name, {"__has_include", "__has_include_next", "__has_embed"});
}

/// Whether a compiler may define it, with a value that only the compiler knows.
bool may_be_predefined(std::string_view name) {
  return (name.starts_with("__") && name.ends_with("__")) ||
         starts_with_any(name, {"__CUDA", "__NV", "__cplusplus", "__cpp_", "__opencl_", "CUDART_",
                                "CL_VERSION_", "cl_khr_"});
}

std::string spelling(TokenSpan tokens, bool with_spaces = true) {
  std::string text;
  for (const Token& token : tokens) {
    if (with_spaces && token.spaced && !text.empty()) text += ' ';
    text += token.text;
  }
  return text;
}

/// How many tokens there are up to the `)` that closes the first of them; 0 if that is no `(`.
std::size_t group_size(TokenSpan tokens) {
  if (tokens.empty() || tokens[0].text != "(") return 0;
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].text == "(") ++depth;
    if (tokens[i].text == ")" && --depth == 0) return i + 1;
  }
  return 0;
}

/// At most `limit`; the last takes the rest.
std::vector<Tokens> arguments_in(TokenSpan group, std::size_t limit) {
  std::vector<Tokens> arguments(1);
  int depth = 0;
  for (const Token& token : group.subspan(1, group.size() - 2)) {
    if (token.text == "(") ++depth;
    if (token.text == ")") --depth;
    if (token.text == "," && depth == 0 && arguments.size() < limit) {
      arguments.emplace_back();
    } else {
      arguments.back().push_back(token);
    }
  }
  return arguments;
}

bool follows_defined(TokenSpan before) {
  if (!before.empty() && before.back().text == "(") before = before.first(before.size() - 1);
  return !before.empty() && before.back().text == "defined";
}

/// Appends `part`. If it is `pasted`, its first token and the last one so far become one.
void append_part(Tokens& tokens, Tokens part, bool spaced, bool pasted) {
  if (part.empty()) return;
  if (pasted) {
    const Tokens joined = tokenize(tokens.back().text + part[0].text);
    spaced = tokens.back().spaced;
    tokens.pop_back();
    part.erase(part.begin());
    part.insert(part.begin(), joined.begin(), joined.end());
  }
  if (!part.empty()) part[0].spaced = spaced;
  tokens.insert(tokens.end(), part.begin(), part.end());
}

}  // namespace

/// Follows one directive. A call is a test's name and the group after it; an `#include` is taken
/// for a call of `__has_include`.
class Macros::Search {
 public:
  Search(Macros& macros, TokenSpan directive) : macros_(macros), directive_(directive) {}

  Names run(TokenSpan start) && {
    add_calls(start);
    while (!pending_.empty()) {
      const Tokens& call = *pending_.back();
      pending_.pop_back();
      if (is_builtin_test(call[0].text)) add_name(TokenSpan(call).subspan(2));
      for (std::size_t at = 0; at < call.size(); ++at) expand(call, at);
    }
    return std::move(names_);
  }

 private:
  [[noreturn]] void refuse(const std::string& reason) const {
    throw Uncacheable("cannot tell which header '" + spelling(directive_) +
                      "' asks for: " + reason);
  }

  /// Every copy of tokens is counted, which bounds both time and memory.
  void spend(TokenSpan tokens) {
    for (const Token& token : tokens) expanded_bytes_ += token.text.size();
    if (expanded_bytes_ > kMostExpandedBytes) refuse("its macros expand in too many ways");
  }

  [[nodiscard]] bool stands_alone(const std::string& name) const {
    const auto found = macros_.definitions_.find(name);
    return found != macros_.definitions_.end() &&
           !std::ranges::all_of(found->second, &Definition::takes_arguments);
  }

  void add_calls(TokenSpan tokens) {
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const std::string& name = tokens[at].text;
      if (!macros_.tests_.contains(name) || follows_defined(tokens.first(at))) continue;
      const std::size_t size = group_size(tokens.subspan(at + 1));
      if (size == 0 && (is_builtin_test(name) || !stands_alone(name))) {
        refuse(name + " is used without its argument");
      } else {
        add_call(tokens.subspan(at, size + 1));
      }
    }
  }

  void add_call(TokenSpan call) {
    spend(call);
    const auto [kept, is_new] = calls_.emplace(call.begin(), call.end());
    if (is_new) pending_.push_back(&*kept);
  }

  /// Anything else than a name is an error to the compiler, so it cannot be what that arrived at.
  void add_name(TokenSpan operand) {
    const std::string& first = operand[0].text;
    if (first.size() > 2 && first[0] == '"') names_.insert(first.substr(0, first.size() - 1));
    if (first[0] != '<') return;
    // Compilers differ on the spaces between the tokens.
    for (const bool with_spaces : {true, false}) {
      const std::string name = spelling(operand, with_spaces);
      const std::size_t close = name.find('>');
      if (close != std::string::npos && close > 1) names_.insert(name.substr(0, close));
    }
  }

  void expand(TokenSpan call, std::size_t at) {
    const Token& name = call[at];
    if (at > 0 && may_be_predefined(name.text)) refuse("only the compiler knows " + name.text);
    if (is_identifier(name.text) && !is_builtin_test(name.text)) {
      macros_.identifiers_.insert(name.text);
    }
    const auto found = macros_.definitions_.find(name.text);
    if (name.final || found == macros_.definitions_.end()) return;
    for (const Definition& definition : found->second) {
      const TokenSpan rest = call.subspan(at + 1);
      const TokenSpan group = rest.first(definition.takes_arguments ? group_size(rest) : 0);
      const std::optional<Tokens> replacement = substitute(definition, group);
      if (!replacement) continue;
      Tokens result(call.begin(), call.begin() + static_cast<std::ptrdiff_t>(at));
      append_part(result, *replacement, name.spaced, false);
      for (const Token& token : rest.subspan(group.size())) result.push_back(token);
      spend(result);
      add_calls(result);
    }
  }

  /// Nothing if the arguments do not fit. They go in as they are, and are expanded afterwards or
  /// have been before.
  std::optional<Tokens> substitute(const Definition& macro, TokenSpan group) {
    const std::size_t count = macro.parameters.size();
    std::vector<Tokens> arguments;
    if (macro.takes_arguments) {
      if (group.empty()) return std::nullopt;
      arguments = arguments_in(group, macro.is_variadic ? count : count + 1);
      if (macro.is_variadic) arguments.resize(count);
      if (count > 0 && arguments.size() != count) return std::nullopt;
    }
    const auto value_of = [&](const Token& token) {
      const auto parameter = std::ranges::find(macro.parameters, token.text);
      return parameter == macro.parameters.end() ? Tokens{token}
                                                 : arguments[parameter - macro.parameters.begin()];
    };

    Tokens result;
    std::size_t run_start = 0;  // Of the tokens that `##` joins, some of which may be empty.
    for (std::size_t i = 0; i < macro.body.size(); ++i) {
      const bool pasted = macro.body[i].text == "##" && i + 1 < macro.body.size();
      if (pasted)
        ++i;
      else
        run_start = result.size();
      const Token& token = macro.body[i];
      Tokens part = value_of(token);
      if (token.text == "#" && macro.takes_arguments && i + 1 < macro.body.size()) {
        part = {{'"' + spelling(value_of(macro.body[++i])) + '"'}};
      }
      spend(part);
      // GNU's `, ## __VA_ARGS__` drops the comma before no arguments.
      if (pasted && part.empty() && macro.is_variadic && result.size() > run_start &&
          result.back().text == ",") {
        result.pop_back();
      }
      append_part(result, std::move(part), token.spaced && !pasted, result.size() > run_start);
    }
    return result;
  }

  Macros& macros_;
  TokenSpan directive_;
  std::set<Tokens> calls_;
  std::vector<const Tokens*> pending_;
  std::size_t expanded_bytes_ = 0;
  Names names_;
};

Macros::Macros() : tests_{"__has_include", "__has_include_next", "__has_embed"} {}

void Macros::define(const Tokens& tokens) {
  // A fallback for compilers that lack it says nothing about those that have it.
  if (tokens.empty() || is_builtin_test(tokens[0].text)) return;
  Definition macro;
  TokenSpan rest = TokenSpan(tokens).subspan(1);
  if (const std::size_t size = group_size(rest); size > 0 && !rest[0].spaced) {
    macro.takes_arguments = true;
    for (const Tokens& parameter : arguments_in(rest.first(size), size)) {
      if (parameter.empty()) continue;
      macro.is_variadic = parameter.back().text == "...";
      macro.parameters.push_back(parameter[0].text == "..." ? "__VA_ARGS__" : parameter[0].text);
    }
    rest = rest.subspan(size);
  }
  macro.body.assign(rest.begin(), rest.end());
  for (Token& token : macro.body) {
    token.final = token.text == tokens[0].text;
    if (std::ranges::count(macro.parameters, token.text) == 0) pieces_.insert(token.text);
  }
  if (definitions_[tokens[0].text].insert(std::move(macro)).second) tests_are_current_ = false;
}

void Macros::find_tests() {
  const auto is_test = [&](const Token& token) { return tests_.contains(token.text); };
  const auto uses_test = [&](const Definition& macro) {
    return std::ranges::any_of(macro.body, is_test);
  };
  while (!std::exchange(tests_are_current_, true)) {
    for (const auto& [name, macros] : definitions_) {
      if (tests_.contains(name) || std::ranges::none_of(macros, uses_test)) continue;
      tests_.insert(name);
      tests_are_current_ = false;
    }
  }
}

Macros::Names Macros::included_by(const Tokens& operand) {
  Tokens call{{"__has_include"}, {"("}};
  call.insert(call.end(), operand.begin(), operand.end());
  call.push_back({")"});
  // Prose in a comment may look like a directive, with parentheses that do not match.
  return group_size(TokenSpan(call).subspan(1)) == 0 ? Names() : Search(*this, operand).run(call);
}

Macros::Names Macros::tested_by(const Tokens& condition) {
  find_tests();
  return Search(*this, condition).run(condition);
}

void Macros::note_pieces(const Tokens& tokens) {
  for (const Token& token : tokens) pieces_.insert(token.text);
}

// Any number may be a piece, since it may be the value of one of the compiler's macros.
bool Macros::may_be_pasted(std::string_view name) const {
  std::set<std::size_t> ends{0};
  for (const std::size_t start : ends) {
    for (std::size_t size = 1; start + size <= name.size() && size < name.size(); ++size) {
      const std::string_view piece = name.substr(start, size);
      if (pieces_.contains(piece) || piece.find_first_not_of("0123456789") == std::string::npos) {
        ends.insert(start + size);
      }
    }
  }
  return ends.contains(name.size());
}

Macros::Names Macros::tested_by_pasting() {
  find_tests();
  Names names;
  if (!pieces_.contains("##")) return names;
  for (const std::string& name : tests_) {
    if (!may_be_pasted(name)) continue;
    // Whatever arguments it gets are unknown, so only one that needs none can be followed.
    const auto found = definitions_.find(name);
    const auto has_parameters = [](const Definition& macro) { return !macro.parameters.empty(); };
    if (found == definitions_.end() || std::ranges::any_of(found->second, has_parameters)) {
      throw Uncacheable("cannot tell which header " + name + " asks for: ## may make its name");
    }
    for (const Definition& macro : found->second) {
      names.merge(Search(*this, macro.body).run(macro.body));
    }
  }
  return names;
}

}  // namespace hotstart::toolchain
