#include "adapters/exec/nvcc_names.hpp"

#include <elf.h>

#include <stdexcept>

#include "base/encoding/wire.hpp"

namespace hotstart::exec {
namespace {

constexpr std::string_view kMark = "tmpxft_";
/// A process id, and a count of the files that were left under that id before.
constexpr std::size_t kDigits = 17;

/// gcc orders the texts of debug information by their hashes, so one name moves all the others.
std::string without_debug_sections(std::string_view elf) try {
  const auto header = wire::Reader(elf).plain<Elf64_Ehdr>();
  const auto section = [&](std::size_t index) {
    return wire::Reader(elf.substr(header.e_shoff + (index * sizeof(Elf64_Shdr))))
        .plain<Elf64_Shdr>();
  };
  const std::string_view names = elf.substr(section(header.e_shstrndx).sh_offset);
  std::string kept;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr each = section(i);
    const std::string_view name = names.substr(each.sh_name);
    const bool is_debug = name.starts_with(".debug_") || name.starts_with(".rela.debug_");
    if (!is_debug && each.sh_type != SHT_NOBITS && each.sh_type != SHT_NOTE) {
      kept += elf.substr(each.sh_offset, each.sh_size);
    }
  }
  return kept.empty() ? std::string(elf) : kept;
} catch (const std::exception&) {
  return std::string(elf);
}

}  // namespace

std::string without_nvccs_names(std::string_view content) {
  const bool is_its_object =
      content.starts_with(ELFMAG) && content.find(kMark) != std::string::npos;
  std::string plain = is_its_object ? without_debug_sections(content) : std::string(content);
  for (std::size_t at = 0; (at = plain.find(kMark, at)) != std::string::npos;) {
    at += kMark.size();
    plain.erase(at, kDigits);
  }
  return plain;
}

}  // namespace hotstart::exec
