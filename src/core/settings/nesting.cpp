#include "core/settings/nesting.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace hotstart::settings {
namespace {

/// The length of the string that starts `text`. One that has no end is left for the parser.
std::size_t quoted_length(std::string_view text) {
  const char quote = text.front();
  const std::string mark(text.starts_with(std::string(3, quote)) ? 3 : 1, quote);
  for (std::size_t at = mark.size(); at < text.size(); ++at) {
    if (quote == '"' && text[at] == '\\') {
      ++at;
    } else if (text.substr(at).starts_with(mark)) {
      // A string of several lines may end in quotes of its own.
      return mark.size() == 1 ? at + 1 : std::min(text.find_first_not_of(quote, at), text.size());
    }
  }
  return text.size();
}

}  // namespace

std::optional<std::size_t> line_nested_too_deep(std::string_view text) {
  std::vector<std::size_t> open{0};  // The depth inside each bracket.
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\'') at += quoted_length(text.substr(at)) - 1;
    if (c == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (c == '.') ++depth;
    if (c == '[' || c == '{') open.push_back(++depth);
    if ((c == ']' || c == '}') && open.size() > 1) open.pop_back();
    if (c == ',' || c == '\n') depth = open.back();
    if (depth > kMaxNesting) return 1 + std::ranges::count(text.substr(0, at), '\n');
  }
  return std::nullopt;
}

}  // namespace hotstart::settings
