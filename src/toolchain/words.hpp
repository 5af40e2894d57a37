#pragma once

// Command lines as lists of words.

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart::toolchain {

using Words = std::vector<std::string>;

void append(Words& words, const Words& more);

/// The parts of `text` between any of `separators`, without the empty ones.
Words split(std::string_view text, std::string_view separators);

/// Splits at white space and removes quotes and backslashes, as compilers do for a response file.
Words unquote(std::string_view text);

/// Replaces each `@FILE`, and each of nvcc's `--options-file FILE`, by the words in that file, and
/// appends the file's name to `files`. A word whose file cannot be read is left as it is.
Words expand_response_files(const Words& words, Words& files);

/// Whatever in one argument could be a file's name: `-Wl,-T,a.ld` gives `a.ld` among others. So
/// does a shell's command, but for the logs that it appends to with `>>`.
Words possible_paths(std::string_view word);

/// The values of an option that is written `-Ivalue`, `-I value` or `-I=value`.
Words option_values(const Words& words, std::initializer_list<std::string_view> options);

/// As `text.find`, which is slow in sources for a word that starts with `_` or `/`.
std::size_t find_text(std::string_view text, std::string_view word, std::size_t from = 0);

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);
bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> prefixes);

/// Whether `path` is `directory` or below it, as text.
bool is_within(std::string_view path, std::string_view directory);
/// Whether it is below one of the directories that are the system's wherever a program is
/// installed.
bool is_in_system(std::string_view path);

/// What follows the last slash.
std::string_view file_name(std::string_view path);
/// What precedes the last slash, or `.`.
std::string directory_of(std::string_view path);
/// `name` if it is absolute, else `name` in `directory`.
std::string path_in(std::string_view directory, std::string_view name);

}  // namespace hotstart::toolchain
