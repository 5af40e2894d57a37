#include "hotstart/detail/build_id.hpp"

#include <link.h>

#include <algorithm>
#include <functional>
#include <span>

#include "base/encoding/wire.hpp"
#include "base/os/file.hpp"
#include "toolchain/words.hpp"

namespace hotstart::detail {
namespace {

using Segment = ElfW(Phdr);

/// Linkers put the notes within the first page or two.
constexpr std::size_t kMostNoteBytes = 4096;

std::string build_id_in(std::string_view notes) {
  const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
  std::string id;
  os::attempt([&] {
    for (wire::Reader reader(notes); id.empty() && !reader.done();) {
      const auto note = reader.plain<ElfW(Nhdr)>();
      const std::string_view owner = reader.bytes(padded(note.n_namesz));
      const std::string_view content = reader.bytes(padded(note.n_descsz));
      if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) id = wire::hex(content);
    }
  });
  return id;
}

LoadedLibrary find_loaded(const std::function<bool(const dl_phdr_info&)>& wanted) {
  LoadedLibrary found;
  auto visit = [&](const dl_phdr_info& library) {
    if (!wanted(library)) return 0;
    found.path = library.dlpi_name;
    for (const Segment& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
      if (segment.p_type != PT_NOTE || !found.build_id.empty()) continue;
      found.build_id = build_id_in(
          {reinterpret_cast<const char*>(library.dlpi_addr + segment.p_vaddr), segment.p_memsz});
    }
    return 1;
  };
  dl_iterate_phdr([](dl_phdr_info* library, std::size_t,
                     void* action) { return (*static_cast<decltype(visit)*>(action))(*library); },
                  &visit);
  return found;
}

}  // namespace

std::string build_id_of(const std::string& path) {
  std::string id;
  os::attempt([&] {
    const os::Fd file = os::open_for_reading(path);
    if (!file) return;
    const auto read = [&](std::uint64_t offset, std::size_t size) {
      std::string bytes(size, '\0');
      bytes.resize(file.read_at(offset, bytes.data(), size));
      return bytes;
    };
    const std::string start = read(0, sizeof(ElfW(Ehdr)));
    const auto header = wire::Reader(start).plain<ElfW(Ehdr)>();
    if (!start.starts_with(ELFMAG) || header.e_phentsize != sizeof(Segment)) return;
    const std::string table = read(header.e_phoff, header.e_phnum * sizeof(Segment));
    for (wire::Reader reader(table); id.empty() && !reader.done();) {
      const auto segment = reader.plain<Segment>();
      if (segment.p_type != PT_NOTE) continue;
      id = build_id_in(
          read(segment.p_offset, std::min<std::size_t>(segment.p_filesz, kMostNoteBytes)));
    }
  });
  return id;
}

LoadedLibrary library_at(const void* address) {
  return find_loaded([&](const dl_phdr_info& library) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - library.dlpi_addr;
    return std::ranges::any_of(
        std::span(library.dlpi_phdr, library.dlpi_phnum), [&](const Segment& segment) {
          return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
        });
  });
}

LoadedLibrary library_named(const std::string& prefix) {
  return find_loaded([&](const dl_phdr_info& library) {
    return toolchain::file_name(library.dlpi_name).starts_with(prefix);
  });
}

}  // namespace hotstart::detail
