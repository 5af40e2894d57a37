#include "core/disk/entry_file.hpp"

#include "base/encoding/wire.hpp"
#include "core/entry/spool.hpp"

namespace hotstart::disk {

entry::BlobPtr read_entry(const Layout& layout, const os::Fd& file, const os::Status& found,
                          const Digest& key) {
  if (!found.is_file()) throw wire::Malformed("it is not a regular file");
  return entry::read_blob(file, 0, found.size, key, [&] { return layout.new_unnamed(); });
}

}  // namespace hotstart::disk
