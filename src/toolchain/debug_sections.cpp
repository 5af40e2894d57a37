#include "toolchain/debug_sections.hpp"

#include <elf.h>

#include <stdexcept>

#include "base/encoding/wire.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

std::string without_debug_sections(std::string_view elf) try {
  if (!elf.starts_with(ELFMAG)) return std::string(elf);
  const auto header = wire::Reader(elf).plain<Elf64_Ehdr>();
  const auto section = [&](std::size_t index) {
    return wire::Reader(elf.substr(header.e_shoff + (index * sizeof(Elf64_Shdr))))
        .plain<Elf64_Shdr>();
  };
  const std::string_view names = elf.substr(section(header.e_shstrndx).sh_offset);
  std::string kept;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr each = section(i);
    const std::string_view rest = names.substr(each.sh_name);
    const std::string_view name = rest.substr(0, rest.find('\0'));
    const bool is_debug = starts_with_any(
        name, {".debug_", ".rela.debug_", ".nv_debug_", ".nv.merc.debug_", ".nv.merc.nv_debug_"});
    if (!is_debug && each.sh_type != SHT_NOBITS && each.sh_type != SHT_NOTE) {
      kept += elf.substr(each.sh_offset, each.sh_size);
    }
  }
  return kept.empty() ? std::string(elf) : kept;
} catch (const std::exception&) {
  return std::string(elf);
}

}  // namespace hotstart::toolchain
