#include "adapters/gpu_source/kernel_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/os/identity.hpp"
#include "toolchain/header_search.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::detail {
namespace {

using toolchain::Words;
using Texts = std::map<std::string, std::string>;

Texts read_variables(const KernelRecipe& recipe) {
  Texts values;
  for (const std::string_view prefix : recipe.variables) {
    for (const std::string& name : os::environment_names(prefix)) {
      const auto covers = [&](std::string_view ignored) { return name.starts_with(ignored); };
      if (std::ranges::any_of(recipe.ignored_variables, covers)) continue;
      values[name] = os::environment(name.c_str()).value_or("");
    }
  }
  return values;
}

/// Each option that the compiler may see. Compilers differ on quotes and on a space before an
/// option or its value, so an option with either is here in each reading.
Words possible_options(const KernelRecipe& recipe, const Texts& variables) {
  Words words = recipe.options;
  for (const auto& [name, value] : variables)
    toolchain::append(words, toolchain::split(value, " \t\n"));
  std::string line;
  for (const std::string& word : words) line.append(word).push_back(' ');

  Words readings = recipe.implied_options;
  toolchain::append(readings, words);
  readings.emplace_back();  // To NVRTC, a last `-I` with no value is the working directory.
  if (const Words unquoted = toolchain::unquote(line); unquoted != words)
    toolchain::append(readings, unquoted);
  for (std::string word : words) {
    if (word.find_first_of(" \t") == std::string::npos) continue;
    word.erase(word.find_last_not_of(" \t") + 1).erase(0, word.find_first_not_of(" \t"));
    if (toolchain::starts_with_any(word, {"-I", "-D"}))
      word.erase(2, word.find_first_not_of(" \t", 2) - 2);
    readings.push_back(std::move(word));
  }
  return readings;
}

/// Whether the output may hold paths in a form that no search would find.
bool records_paths(const Words& options) {
  return toolchain::hides_paths(options) ||
         std::ranges::any_of(options, [](const std::string& word) {
           return toolchain::starts_with_any(word, {"-g", "--dlink-time-opt", "--gen-opt-lto"}) ||
                  word.ends_with("-optix-ir");
         });
}

/// Debug information holds the working directory, and so does the name of a forced include.
Words working_directory_if_used(const Words& options) {
  if (!records_paths(options) &&
      toolchain::option_values(options, {"-include", "--pre-include"}).empty()) {
    return {};
  }
  std::error_code gone;
  return {std::filesystem::current_path(gone)};
}

Value keyed_text(const std::string& text, std::string_view what, toolchain::Roots& roots) {
  if (text.find('\0') != std::string::npos) {
    throw UsageError(fmt::format("{} has a NUL character in it", what));
  }
  return roots.literal(text);
}

Value keyed_options(const Words& options, toolchain::Roots& roots) {
  std::vector<Value> values;
  values.reserve(options.size());
  for (std::size_t i = 0; i < options.size(); ++i) {
    const std::string& word = options[i];
    const std::string flag = word.substr(0, word.find('/'));
    const bool is_directory =
        flag.empty() ? i > 0 && toolchain::is_one_of(options[i - 1], {"-I", "--include-path"})
                     : toolchain::is_one_of(flag, {"-I", "-I=", "--include-path="});
    if (is_directory && word.find('\0') == std::string::npos) {
      values.push_back(Value::list({flag, roots.portable(word.substr(flag.size()))}));
    } else {
      values.push_back(keyed_text(word, "an option", roots));
    }
  }
  return Value::list(values);
}

Key make_key(const KernelRecipe& recipe, const Texts& variables, toolchain::Roots& roots) {
  std::vector<Key::Field> fields = recipe.fields;
  fields.push_back({"source", keyed_text(std::string(recipe.text), "the source", roots)});
  fields.push_back({"options", keyed_options(recipe.options, roots)});
  if (recipe.headers != nullptr) {
    std::vector<std::pair<Value, Value>> headers;
    for (const auto& [name, text] : *recipe.headers) {
      headers.emplace_back(keyed_text(name, "a header's name", roots),
                           keyed_text(text, "the header " + name, roots));
    }
    fields.push_back({"headers", Value::map(std::move(headers))});
    fields.push_back({"name", keyed_text(recipe.name, "the program's name", roots)});
  }
  for (const auto& [name, value] : variables) fields.push_back({'$' + name, roots.literal(value)});
  return Key(recipe.adapter, fields);
}

}  // namespace

KernelInputs::KernelInputs(const KernelRecipe& recipe)
    : recipe_(recipe),
      variables_(read_variables(recipe)),
      options_(possible_options(recipe, variables_)),
      roots_(toolchain::include_directories(recipe.options), working_directory_if_used(options_)),
      key_(make_key(recipe, variables_, roots_)) {}

std::string KernelInputs::find_headers() try {
  for (const std::string& word : options_) {
    // A precompiled header may be older than the headers that it was made from.
    if (toolchain::is_one_of(word, {"-pch", "--pch", "-include-pch"}) ||
        toolchain::starts_with_any(word,
                                   {"-use-pch", "--use-pch", "-create-pch", "--create-pch"})) {
      throw toolchain::Uncacheable(word + " works with a precompiled header");
    }
  }
  toolchain::HeaderSearch search(options_);
  search.add_text(recipe_.name, recipe_.text);
  if (recipe_.headers != nullptr) {
    for (const auto& [name, text] : *recipe_.headers) search.add_text(name, text);
  }
  headers_ = search.finish();
  if (records_paths(options_) || (search.sees_file_names() && !headers_.present.empty())) {
    roots_.tie_to_all();
  }
  fingerprint_ = search.fingerprint();
  question_ = search.question();
  return {};
} catch (const std::runtime_error& error) {
  distrust_headers();
  return error.what();
}

void KernelInputs::distrust_headers() { fingerprint_ = os::random_number(); }

}  // namespace hotstart::detail
