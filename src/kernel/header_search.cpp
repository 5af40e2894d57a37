#include "kernel/header_search.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "encoding/checksum.hpp"
#include "exec/uncacheable.hpp"

namespace hotstart::kernel {
namespace {

/// Links that lead back to their own directory give one file ever more names.
constexpr std::size_t kMostFiles = 50'000;

bool names_its_file(std::string_view text) {
  for (const std::string_view word : {"__FILE__", "__builtin_FILE", "__builtin_source_location",
                                      "__PRETTY_FUNCTION__", "assert"}) {
    if (has_word(text, word)) return true;
  }
  return false;
}

}  // namespace

exec::Words search_directories(const exec::Words& options) {
  return exec::option_values(options,
                             {"-I", "--include-path", "-isystem", "-iquote", "-idirafter"});
}

HeaderSearch::HeaderSearch(const exec::Words& options)
    : options_(options), directories_(search_directories(options)) {
  for (std::string definition : exec::option_values(options, {"-D", "--define-macro"})) {
    if (definition.find('=') == std::string::npos) definition += "=1";
    definition[definition.find('=')] = ' ';
    add_text("", "#define " + definition);
  }
  for (const std::string& name :
       exec::option_values(options, {"-include", "--pre-include", "-imacros"})) {
    request('"' + name, ".");
  }
}

void HeaderSearch::add_text(const std::string& name, std::string_view text) {
  if (has_word(text, ".incbin") || text.find(".include \\\"") != std::string_view::npos) {
    throw exec::Uncacheable("its inline assembly reads a file");
  }
  sees_file_names_ = sees_file_names_ || names_its_file(text);
  const std::string directory = exec::directory_of(name);
  for (Tokens& tokens : directives_in(text)) {
    const std::string keyword = std::move(tokens[0].text);
    tokens.erase(tokens.begin());
    if (keyword == "define") {
      macros_.define(tokens);
      computed_.push_back({&Macros::tested_in, std::move(tokens), directory});
    } else if (keyword == "if" || keyword == "elif") {
      computed_.push_back({&Macros::tested_by, std::move(tokens), directory});
    } else if (exec::is_one_of(keyword, {"include", "include_next", "import", "embed"})) {
      const std::string& first = tokens[0].text;
      if (first.size() > 2 && (first[0] == '"' || first[0] == '<')) {
        request(first.substr(0, first.size() - 1), directory);
      } else {
        computed_.push_back({&Macros::included_by, std::move(tokens), directory});
      }
    }
  }
}

exec::Inputs HeaderSearch::finish() {
  do {
    while (!pending_.empty()) {
      for (const Request& next : std::exchange(pending_, {})) follow(next);
    }
    for (const Computed& directive : computed_) {
      for (const std::string& name : (macros_.*directive.names)(directive.tokens)) {
        request(name, directive.directory);
      }
    }
  } while (!pending_.empty());
  inputs_.add_named_files(options_);
  return std::move(inputs_);
}

void HeaderSearch::request(const std::string& name, const std::string& directory) {
  Request request(name, name[0] == '"' ? directory : "");
  if (requested_.insert(request).second) pending_.push_back(std::move(request));
}

void HeaderSearch::follow(const Request& request) {
  const std::string name = request.first.substr(1);
  // NVRTC's front end tries this suffix on a name that has none.
  if (exec::file_name(name).find('.') == std::string_view::npos) {
    follow({request.first + ".stdh", request.second});
  }
  if (name.starts_with('/')) {
    inputs_.spelled_out.push_back(name);
    return visit(name);
  }
  if (!request.second.empty()) visit(exec::path_in(request.second, name));
  for (const std::string& directory : directories_) visit(exec::path_in(directory, name));
}

void HeaderSearch::visit(const std::string& path) {
  if (inputs_.present.contains(path)) return;
  const auto status = exec::peek(path);
  if (!inputs_.look(path)) {
    if (!status || status->is_directory() || path == "/dev/null") return;
    throw exec::Uncacheable(path + " is not a plain file, so its content cannot be checked");
  }
  if (!status) throw exec::Uncacheable(path + " appeared while it was being looked for");
  // Headers that include each other through `..` have endless spellings.
  const std::string tidy = std::filesystem::path(path).lexically_normal();
  if (!scanned_.emplace(tidy, status->device, status->inode).second) return;
  if (scanned_.size() > kMostFiles) throw exec::Uncacheable("it may include too many files");
  const std::string text = os::read_file(path).value_or("");
  fingerprint_ = checksum(std::to_string(fingerprint_) + ' ' + path + '\n' + text).low;
  add_text(path, text);
}

}  // namespace hotstart::kernel
