#include "adapters/exec/nvcc_names.hpp"

#include <elf.h>

#include "toolchain/debug_sections.hpp"

namespace hotstart::exec {
namespace {

constexpr std::string_view kMark = "tmpxft_";
/// A process id, and a count of the files that were left under that id before.
constexpr std::size_t kDigits = 17;

}  // namespace

std::string without_nvccs_names(std::string_view content) {
  const bool is_its_object =
      content.starts_with(ELFMAG) && content.find(kMark) != std::string::npos;
  // gcc orders the texts of debug information by their hashes, so one name moves all the others.
  std::string plain =
      is_its_object ? toolchain::without_debug_sections(content) : std::string(content);
  for (std::size_t at = 0; (at = plain.find(kMark, at)) != std::string::npos;) {
    at += kMark.size();
    plain.erase(at, kDigits);
  }
  return plain;
}

}  // namespace hotstart::exec
