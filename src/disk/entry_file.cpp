#include "disk/entry_file.hpp"

#include "encoding/wire.hpp"
#include "entry/spool.hpp"

namespace hotstart::disk {

entry::ImagePtr read_entry(const Layout& layout, const os::Fd& file, const os::Status& found,
                           const Digest& key) {
  if (!found.is_file()) throw wire::Malformed("it is not a regular file");
  return entry::read_image(file, 0, found.size, key, [&] { return layout.new_unnamed(); });
}

}  // namespace hotstart::disk
