#include "toolchain/directives.hpp"

#include <algorithm>

#include "toolchain/words.hpp"

namespace hotstart::toolchain {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kBlanks = " \t\f\v";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Makes each line end in a line feed, and joins those that end in a backslash.
std::string join_lines(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string joined;
  joined.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t end = text[i] == '\\' ? text.find_first_not_of(kBlanks, i + 1) : i;
    if (end == kNowhere || (text[end] != '\n' && text[end] != '\r')) {
      joined += text[i];
      continue;
    }
    if (end == i) joined += '\n';
    i = text.substr(end, 2) == "\r\n" ? end + 1 : end;
  }
  return joined;
}

/// Replaces the two that can make or continue a directive.
std::string without_trigraphs(std::string_view text) {
  std::string plain(text);
  for (std::size_t at = 0; (at = plain.find("??", at)) != kNowhere; ++at) {
    if (plain[at + 2] == '=')
      plain.replace(at, 3, "#");
    else if (plain[at + 2] == '/')
      plain.replace(at, 3, "\\");
  }
  return plain;
}

/// The size of the header's name that `line` starts with, or 0. It has no escapes or comments.
std::size_t header_name_size(std::string_view line, const Tokens& before) {
  if (before.empty() || (line[0] != '<' && line[0] != '"')) return 0;
  const std::size_t close = line.find_first_of(line[0] == '<' ? ">\n" : "\"\n", 1);
  if (close == kNowhere || line[close] == '\n') return 0;
  if (before.size() == 1) {
    return is_one_of(before[0].text, {"include", "include_next", "import", "embed"}) ? close + 1
                                                                                     : 0;
  }
  // In a macro's body or argument the parts of a name are expanded, so they stay apart if they can.
  const bool is_tested =
      before.back().text == "(" && before[before.size() - 2].text.starts_with("__has_");
  const std::string_view name = line.substr(0, close + 1);
  return is_tested && (name.find("//") != kNowhere || name.find('\'') != kNowhere) ? close + 1 : 0;
}

std::size_t token_size(std::string_view line) {
  std::size_t size = 1;
  if (is_word_character(line[0])) {
    while (size < line.size() &&
           (is_word_character(line[size]) || (is_digit(line[0]) && line[size] == '\''))) {
      ++size;
    }
    return size;
  }
  if (line[0] == '"' || line[0] == '\'') {
    for (; size < line.size() && line[size] != '\n'; size += line[size] == '\\' ? 2 : 1) {
      if (line[size] == line[0]) return size + 1;
    }
    return 1;
  }
  for (const std::string_view mark : {"...", "##", "%:%:", "%:"}) {
    if (line.starts_with(mark)) return mark.size();
  }
  return 1;
}

void add_directives(std::string_view text, std::vector<Tokens>& directives) {
  for (const std::string_view mark : {"#", "%:"}) {
    for (std::size_t at = 0; (at = text.find(mark, at)) != kNowhere; at += mark.size()) {
      std::string_view before = text.substr(0, at);
      before = before.substr(0, before.find_last_not_of(kBlanks) + 1);
      if (!before.empty() && !before.ends_with('\n') && !before.ends_with("*/")) continue;
      Tokens directive = tokenize(text.substr(at + mark.size()));
      if (directive.size() > 1) directives.push_back(std::move(directive));
    }
  }
}

}  // namespace

Tokens tokenize(std::string_view text) {
  Tokens tokens;
  bool spaced = false;
  while (!text.empty() && text[0] != '\n' && !text.starts_with("//")) {
    std::size_t size = 1;
    const bool is_space = text.starts_with("/*") || kBlanks.find(text[0]) != kNowhere;
    if (text.starts_with("/*")) {
      size = std::min(text.find("*/", 2), text.size() - 2) + 2;
    } else if (!is_space) {
      size = header_name_size(text, tokens);
      if (size == 0) size = token_size(text);
      const std::string_view token = text.substr(0, size);
      tokens.push_back(
          {token.starts_with("%:") ? std::string(size / 2, '#') : std::string(token), spaced});
    }
    spaced = is_space;
    text.remove_prefix(size);
  }
  return tokens;
}

std::vector<Tokens> directives_in(std::string_view text) {
  std::vector<Tokens> directives;
  add_directives(join_lines(text), directives);
  // Whether trigraphs count depends on the dialect.
  if (const std::string plain = without_trigraphs(text); plain != text) {
    add_directives(join_lines(plain), directives);
  }
  return directives;
}

bool is_identifier(std::string_view token) {
  return is_word_character(token[0]) && !is_digit(token[0]);
}

bool has_word(std::string_view text, std::string_view word) {
  for (std::size_t at = 0; (at = find_text(text, word, at)) != kNowhere; ++at) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !is_word_character(text[at - 1])) &&
        (end == text.size() || !is_word_character(text[end]))) {
      return true;
    }
  }
  return false;
}

}  // namespace hotstart::toolchain
