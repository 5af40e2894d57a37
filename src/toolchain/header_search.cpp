#include "toolchain/header_search.hpp"

#include <filesystem>
#include <utility>

#include "base/encoding/checksum.hpp"
#include "toolchain/assembly.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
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

HeaderSearch::HeaderSearch(const Words& options)
    : options_(options),
      directories_(include_directories(options)),
      mentions_(options),
      clock_(options) {
  for (const std::string& line : defined_by(options)) inspect(line);
}

void HeaderSearch::add_text(const std::string& name, std::string_view text) {
  inspect(text);
  clock_.check(name, text);
  mentions_.add_text(name, text);
}

Inputs HeaderSearch::finish() {
  mentions_.follow_all([&](const Mention& mention) { follow(mention); });
  inputs_.add_named_files(options_);
  return std::move(inputs_);
}

std::string HeaderSearch::question() const {
  std::set<std::string> names = mentions_.identifiers();
  std::string text;
  // To define an option's macro again is an error only if the compiler has replaced it.
  for (const std::string& line : defined_by(options_)) {
    const Tokens tokens = tokenize(line);
    if (tokens.size() < 3 || names.erase(tokens[2].text) == 0) continue;
    text += "#pragma clang diagnostic error \"-Wmacro-redefined\"\n#pragma nv_diag_error 47\n" +
            line + '\n';
  }
  for (const std::string& name : names)
    text += "#ifdef " + name + "\n#error " + name + "\n#endif\n";
  return text;
}

void HeaderSearch::follow(const Mention& mention) {
  // NVRTC's front end tries this suffix on a name that has none.
  if (file_name(mention.name).find('.') == std::string_view::npos) {
    follow({mention.name + ".stdh", mention.first_directory});
  }
  for (const std::string& path : mention.places(directories_, inputs_)) visit(path);
}

void HeaderSearch::inspect(std::string_view text) {
  if (has_word(text, ".incbin") || !assembled_by(text).empty()) {
    throw Uncacheable("its inline assembly reads a file");
  }
  sees_file_names_ = sees_file_names_ || names_its_file(text);
}

void HeaderSearch::visit(const std::string& path) {
  if (inputs_.present.contains(path)) return;
  const auto status = peek(path);
  if (!inputs_.look(path)) {
    if (!status || status->is_directory() || path == "/dev/null") return;
    throw Uncacheable(path + " is not a plain file, so its content cannot be checked");
  }
  if (!status) throw Uncacheable(path + " appeared while it was being looked for");
  // Headers that include each other through `..` have endless spellings.
  const std::string tidy = std::filesystem::path(path).lexically_normal();
  if (!scanned_.emplace(tidy, status->device, status->inode).second) return;
  if (scanned_.size() > kMostFiles) throw Uncacheable("it may include too many files");
  const std::string text = os::read_file(path).value_or("");
  fingerprint_ = checksum(std::to_string(fingerprint_) + ' ' + path + '\n' + text).low;
  add_text(path, text);
}

}  // namespace hotstart::toolchain
