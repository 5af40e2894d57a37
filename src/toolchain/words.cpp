#include "toolchain/words.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "base/os/file.hpp"

namespace hotstart::toolchain {
namespace {

constexpr std::string_view kSpace = " \t\r\n\f\v";
constexpr std::string_view kShellSeparators = " \t\n;|&<>()'\"`,=@";
// Ends a response file that names itself. The compiler then refuses the words that are left.
constexpr std::size_t kMaxResponseFiles = 256;

std::optional<Words> read_response_file(const std::string& path, Words& files) {
  std::optional<std::string> text;
  if (files.size() < kMaxResponseFiles) {
    os::attempt([&] {
      const auto status = os::status(path);
      if (status && status->is_file()) text = os::read_file(path);
    });
  }
  if (!text) return std::nullopt;
  files.push_back(path);
  return unquote(*text);
}

}  // namespace

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

Words split(std::string_view text, std::string_view separators) {
  Words parts;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

Words unquote(std::string_view text) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && kSpace.find(c) != std::string_view::npos) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      words.back() += c;
    }
  }
  return words;
}

Words expand_response_files(const Words& words, Words& files) {
  Words expanded;
  Words pending(words.rbegin(), words.rend());
  while (!pending.empty()) {
    const std::string word = pending.back();
    pending.pop_back();
    std::optional<Words> content;
    if (word.starts_with('@')) {
      content = read_response_file(word.substr(1), files);
    } else if (starts_with_any(word, {"--options-file=", "-optf="})) {
      content = read_response_file(word.substr(word.find('=') + 1), files);
    } else if (is_one_of(word, {"--options-file", "-optf"}) && !pending.empty()) {
      content = read_response_file(pending.back(), files);
      if (content) pending.pop_back();
    }
    if (content) {
      pending.insert(pending.end(), content->rbegin(), content->rend());
    } else {
      expanded.push_back(word);
    }
  }
  return expanded;
}

Words possible_paths(std::string_view word) {
  Words paths = split(word, ",=@");
  paths.emplace_back(word);
  if (word.starts_with('-')) {
    for (const std::string_view option : {"-o", "-T", "-MF", "-MJ", "-include"}) {
      if (word.starts_with(option)) paths.emplace_back(word.substr(option.size()));
    }
  } else {
    std::string command(word);
    for (std::size_t log = 0; (log = command.find(">>", log)) != std::string::npos;) {
      const std::size_t name = command.find_first_not_of("> \t'\"", log);
      command.replace(log, command.find_first_of(kShellSeparators, name) - log, " ");
    }
    append(paths, split(command, kShellSeparators));
  }
  std::erase_if(paths, [](const std::string& path) { return path.empty() || path[0] == '-'; });
  return paths;
}

Words option_values(const Words& words, std::initializer_list<std::string_view> options) {
  Words values;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    for (const std::string_view option : options) {
      if (!word.starts_with(option)) continue;
      if (word != option) {
        values.push_back(word.substr(option.size() + (word[option.size()] == '=' ? 1 : 0)));
      } else if (i + 1 < words.size()) {
        values.push_back(words[++i]);
      }
      break;
    }
  }
  return values;
}

std::size_t find_text(std::string_view text, std::string_view word, std::size_t from) {
  if (from >= text.size()) return std::string_view::npos;
  const void* const found = ::memmem(&text[from], text.size() - from, word.data(), word.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return word.starts_with(prefix); });
}

bool is_within(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

bool is_in_system(std::string_view path) {
  // Container images keep a checkout in /usr/src.
  if (is_within(path, "/usr/src") || is_within(path, "/usr/local/src")) return false;
  constexpr std::array kDirectories{"/usr", "/lib", "/lib64", "/bin", "/sbin", "/etc"};
  return std::ranges::any_of(kDirectories, [&](const char* top) { return is_within(path, top); });
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string directory_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string path_in(std::string_view directory, std::string_view name) {
  if (name.starts_with('/') || directory == "." || directory.empty()) return std::string(name);
  std::string path(directory);
  if (!path.ends_with('/')) path += '/';
  return path.append(name);
}

}  // namespace hotstart::toolchain
