#include "adapters/directory/place.hpp"

#include "base/encoding/wire.hpp"
#include "base/os/process.hpp"
#include "toolchain/inputs.hpp"

namespace hotstart::directory {

Place Place::of(const std::vector<std::string>& command) {
  namespace fs = std::filesystem;
  const fs::path here = fs::current_path();
  const std::string logical = os::variable("PWD").value_or("");
  Place place{
      {here, here},
      logical.starts_with('/') && toolchain::names_one_of(logical, {"."}) ? logical : here.native(),
      here / os::find_program(command.at(0), os::search_path()).value_or("")};
  for (const std::string& word : command) {
    if (!toolchain::peek(word).value_or(os::Status{}).is_file()) continue;
    const fs::path folder = fs::canonical((here / word).parent_path());
    if (folder.filename() == "bin" || toolchain::is_virtual(word)) continue;
    if (!toolchain::is_within(folder.native(), here.native())) place.roots[1] = folder;
    break;
  }
  return place;
}

Place Place::parse(std::string_view bytes) {
  wire::Reader reader(bytes);
  return {{reader.string(), reader.string()},
          std::string(reader.string()),
          std::string(reader.string())};
}

std::string Place::encode() const {
  std::string bytes;
  for (const std::string& part : {roots[0].native(), roots[1].native(), logical, program}) {
    wire::put_string(bytes, part);
  }
  return bytes;
}

}  // namespace hotstart::directory
