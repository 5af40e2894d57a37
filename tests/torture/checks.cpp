#include <stdexcept>
#include <thread>
#include <utility>

#include "base/os/scratch.hpp"
#include "campaign.hpp"

namespace hotstart::torture {

void require(bool condition, std::string_view what) {
  if (!condition) throw std::logic_error(std::string(what));
}

void write_text(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  os::create_exclusive(path, 0600).write_at(0, text);
}

void each_file(const std::string& directory,
               const std::function<void(const std::string&, const os::Status&)>& visit) {
  for (const std::string& name : os::list_directory(directory)) {
    const std::string path = fs::path(directory) / name;
    const os::Status found = os::link_status(path).value_or(os::Status{});
    if (found.is_directory()) each_file(path, visit);
    if (found.is_file()) visit(path, found);
  }
}

std::uint64_t size_of(const Site& site, Host host) {
  const fs::path root = site.dir(host) / "v1";
  std::uint64_t bytes = 0;
  for (const std::string& name : os::list_directory(root)) {
    if (name.size() != 2) continue;
    each_file(root / name, [&](auto& /*path*/, auto& file) { bytes += file.size; });
  }
  return bytes;
}

std::vector<std::string> leftovers(const Site& site, Host host) {
  const disk::Layout layout = site.layout(host);
  std::vector<std::string> paths;
  for (const std::string& directory : {layout.temporaries(), layout.leases()}) {
    each_file(directory, [&](auto& path, auto& /*file*/) { paths.push_back(path); });
  }
  if (const auto scratch = os::private_directory_in(site.scratch(), false)) {
    for (const std::string& name : os::list_directory(*scratch)) paths.push_back(*scratch / name);
  }
  return paths;
}

// One sweep looks at a bounded number of files.
void require_swept(const Site& site, Host host) {
  for (auto before = leftovers(site, host); !before.empty();) {
    for (const std::string& path : before) {
      if (host == Host::network) fs::last_write_time(path, fs::last_write_time(path) - 2h);
    }
    Cache({.dir = site.dir(host)}).put(Key("last"), {});
    static_cast<void>(os::ScratchDirectory());
    auto after = leftovers(site, host);
    require(after.size() < before.size(), "a file is never swept: " + before.front());
    before = std::move(after);
  }
}

std::size_t open_descriptors() { return os::list_directory("/proc/self/fd").size(); }

// A heartbeat, an upload that was given up or a trial of the remote may still be ending.
void require_descriptors(std::size_t at_most) {
  for (int waits = 0; open_descriptors() > at_most; ++waits) {
    require(waits < 2000, "a descriptor has leaked");
    std::this_thread::sleep_for(5ms);
  }
}

}  // namespace hotstart::torture
