#include "toolchain/known_tools.hpp"

#include <algorithm>

#include "toolchain/compiler_names.hpp"
#include "toolchain/roots.hpp"

namespace hotstart::toolchain {
namespace {

/// One text for each program that goes by that name. Most are rare errors, which no wrapper has a
/// reason to imitate.
Words marks_of(std::string_view name) {
  const ProgramName parts(name);
  const std::string_view tool = parts.tool;
  if (starts_with_any(name, {"cc1", "lto1"})) return {"GGC heuristics"};
  if (is_one_of(parts.compiler(), {"gcc", "clang", "gfortran"})) {
    return {"spec failure: ", "unknown integrated tool"};
  }
  if (starts_with_any(name, {"clang-offload-", "clang-linker-wrapper"})) return {"N4llvm2cl"};
  if (tool == "collect") return {"collect2 version %s"};
  if (tool == "as") return {".previous without corresponding"};
  if (tool == "objcopy") return {"interleave must be positive", "compatible with GNU objcopy"};
  if (tool == "ld" || tool == "lld" || tool.starts_with("ld.")) {
    return {"cannot represent machine", "internal error in %s, at", "lld is a generic driver"};
  }
  if (is_one_of(tool, {"cicc", "cudafe++"})) return {"extra text after expected end of"};
  if (is_one_of(tool, {"nvcc", "ptxas", "fatbinary", "nvlink", "bin2c"})) {
    return {"redefinition of keyword"};
  }
  return {};
}

}  // namespace

bool is_known_tool(const std::string& path) {
  const Words marks = marks_of(file_name(path));
  if (marks.empty() || os::read_file(path, 4) != "\177ELF") return false;
  bool is_marked = false;
  scan_file(path, [&](std::string_view part) {
    is_marked = is_marked || std::ranges::any_of(marks, [&](const std::string& mark) {
                  return find_text(part, mark) != std::string_view::npos;
                });
  });
  return is_marked;
}

}  // namespace hotstart::toolchain
