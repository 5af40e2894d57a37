#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/encoding/wire.hpp"
#include "base/os/scratch.hpp"
#include "hotstart/key.hpp"

namespace hotstart::fuzz {

using Inputs = std::vector<std::string>;

struct Parser {
  std::string_view name;
  /// It catches the parser's own error. Any other is a find.
  void (*parse)(std::string_view);
  /// Valid inputs to start from.
  Inputs samples;
};

std::vector<Parser> format_parsers();
std::vector<Parser> text_parsers();
std::vector<Parser> bookkeeping_parsers();
std::vector<Parser> service_parsers();
std::vector<Parser> web_parsers();
std::vector<Parser> build_parsers();
std::vector<Parser> redis_parsers();

inline void require(bool condition) {
  if (!condition) std::abort();
}

template <class Refusal, class F>
void may_refuse(F action) {
  try {
    action();
  } catch (const Refusal&) {
    // Which is its right.
  }
}

/// Rewrites the `T` at `offset`. The fuzzer cannot guess a checksum, but a forger can compute one.
template <class T, class F>
void reseal(std::string& bytes, std::size_t offset, F mend) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return;
  auto record = wire::Reader(std::string_view(bytes).substr(offset)).plain<T>();
  mend(record);
  bytes.replace(offset, sizeof record, wire::bytes_of(record));
}

inline const Key& sample_key() {
  static const Key key(
      "kernel", {{"flags", Value::list({"-O3", -4, 0.5, true, nullptr})},
                 {"tile", Value::map({{"m", Value::typed("Size", std::string(2000, 'x'))}})}});
  return key;
}

inline const std::filesystem::path& scratch() {
  static const os::ScratchDirectory directory;
  return directory.path();
}

/// Returns `path`.
inline std::string write_file(std::string path, std::string_view bytes) {
  os::unlink(path);
  os::create_exclusive(path, 0600).write_at(0, bytes);
  return path;
}

}  // namespace hotstart::fuzz
