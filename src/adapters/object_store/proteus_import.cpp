#include "adapters/object_store/proteus_import.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "api/wired_cache.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/file.hpp"
#include "base/os/scratch.hpp"
#include "core/key/access.hpp"
#include "hotstart/jit/object_store.hpp"

namespace hotstart::jit {
namespace {

/// The files of one hash, from any number of ranks.
struct ProteusFiles {
  std::vector<std::string> objects;
  std::vector<std::string> libraries;
};

/// Sorts the names `[<rank>-]cache-jit-<hash>.o` and `.so` by hash, and ignores all others.
std::map<std::uint64_t, ProteusFiles> files_by_hash(std::vector<std::string> names) {
  constexpr std::string_view kMark = "cache-jit-";
  std::ranges::sort(names);
  std::map<std::uint64_t, ProteusFiles> files;
  for (const std::string& name : names) {
    const std::size_t mark = name.rfind(kMark);
    if (mark == std::string::npos || (mark > 0 && name[mark - 1] != '-')) continue;
    const char* const end = name.data() + name.size();
    std::uint64_t hash = 0;
    const auto [rest, error] = std::from_chars(name.data() + mark + kMark.size(), end, hash);
    if (error != std::errc()) continue;
    if (std::string_view(rest, end) == ".o") files[hash].objects.push_back(name);
    if (std::string_view(rest, end) == ".so") files[hash].libraries.push_back(name);
  }
  return files;
}

/// Returns the kind of processor that the file is for. Throws wire::Malformed unless all that its
/// tables describe lies inside it. Linkers and LLVM write the section table last.
Elf64_Half check_elf(std::string_view file) {
  const auto part = [&](std::uint64_t offset, std::uint64_t size) {
    if (offset > file.size() || size > file.size() - offset) throw wire::Malformed("it ends early");
    return wire::Reader(file.substr(offset, size));
  };
  const auto header = part(0, sizeof(Elf64_Ehdr)).plain<Elf64_Ehdr>();
  if (!file.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw wire::Malformed("it is not a 64-bit little-endian ELF file");
  }
  if (header.e_shnum == 0) throw wire::Malformed("it lists no sections");
  for (auto table = part(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)); !table.done();) {
    const auto section = table.plain<Elf64_Shdr>();
    if (section.sh_type != SHT_NOBITS) part(section.sh_offset, section.sh_size);
  }
  for (auto table = part(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)); !table.done();) {
    const auto segment = table.plain<Elf64_Phdr>();
    part(segment.p_offset, segment.p_filesz);
  }
  return header.e_machine;
}

std::string read_regular_file(const std::filesystem::path& path) {
  const auto found = os::status(path);
  auto content = found && found->is_file() ? os::read_file(path) : std::nullopt;
  if (!content) throw wire::Malformed("it is not a regular file");
  return std::move(*content);
}

Elf64_Half own_machine() {
  return wire::Reader(os::read_file("/proc/self/exe", sizeof(Elf64_Ehdr)).value_or(""))
      .plain<Elf64_Ehdr>()
      .e_machine;
}

class ProteusReader {
 public:
  ProteusReader(std::filesystem::path directory, bool host_only,
                std::vector<ProteusImport::Skipped>& skipped)
      : directory_(std::move(directory)),
        machine_(host_only ? std::optional(own_machine()) : std::nullopt),
        skipped_(skipped) {}

  /// The content that all the sound files among `names` have. Ranks that differ may have run on
  /// different hardware, and nothing tells which of them the stated target describes.
  std::optional<std::string> agreed_content(const std::vector<std::string>& names) {
    std::optional<std::string> first;
    std::vector<std::string> sound;
    bool differ = false;
    for (const std::string& name : names) {
      std::optional<std::string> content = read(name);
      if (!content) continue;
      sound.push_back(name);
      differ = differ || (first && *first != *content);
      if (!first) first = std::move(content);
    }
    if (!differ) return first;
    for (std::string& name : sound) {
      skipped_.push_back({std::move(name), "the ranks' files of this hash differ"});
    }
    return std::nullopt;
  }

 private:
  std::optional<std::string> read(const std::string& name) {
    try {
      std::string content = read_regular_file(directory_ / name);
      const Elf64_Half machine = check_elf(content);
      if (!machine_ || machine == *machine_) return content;
      skipped_.push_back({name, "it is for another kind of processor; state its target"});
    } catch (const std::runtime_error& error) {
      skipped_.push_back({name, error.what()});
    }
    return std::nullopt;
  }

  std::filesystem::path directory_;
  std::optional<Elf64_Half> machine_;
  std::vector<ProteusImport::Skipped>& skipped_;
};

/// Through a copy, so that what is stored is what was checked, even if Proteus is still running.
void store_library(ObjectStore& store, std::uint64_t hash, std::string_view content) {
  const os::ScratchDirectory scratch(os::ScratchDirectory::usual_places());
  const std::filesystem::path copy = scratch.path() / "library.so";
  os::create_exclusive(copy, 0700).write_at(0, content);
  store.store_dynamic_library(hash, copy);
}

}  // namespace

ProteusImport import_proteus_directory(Cache& cache, const std::filesystem::path& directory,
                                       const ProteusOrigin& origin) {
  ObjectStore store(cache, origin.toolchain, origin.target ? Value(*origin.target) : host());
  const auto files = files_by_hash(os::list_directory(directory));
  if (files.empty()) {
    throw UsageError(fmt::format(
        "{} holds no file of Proteus's, whose names are [RANK-]cache-jit-HASH.o and .so",
        directory.native()));
  }

  ProteusImport result;
  ProteusReader reader(directory, !origin.target, result.skipped);
  for (const auto& [hash, names] : files) {
    if (detail::Access::core(cache).peek(store.key(hash), {})) {
      ++result.present;
    } else if (const auto object = reader.agreed_content(names.objects)) {
      store.store(hash, *object);
      ++result.imported;
      result.bytes += object->size();
    } else if (const auto library = reader.agreed_content(names.libraries)) {
      store_library(store, hash, *library);
      ++result.imported;
      result.bytes += library->size();
    }
  }
  std::ranges::sort(result.skipped, {}, &ProteusImport::Skipped::name);
  if (result.imported > 0 && cache.stats().errors > 0) {
    throw Error("the cache could not be read or written, so not all was imported");
  }
  return result;
}

}  // namespace hotstart::jit
