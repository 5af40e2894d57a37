#pragma once

#include <memory>
#include <string_view>

#include "core/entry/member_file.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::entry {

/// Members as files of this process alone, for when no FileStore can take them. They go to a
/// scratch directory where code may run, and last as long as this object. If there is none they go
/// to memory, and last as long as the MemberFile. This object itself holds no descriptor of its
/// own, since the memory tier may keep any number of them.
class PrivateFiles {
 public:
  PrivateFiles() noexcept;
  ~PrivateFiles();

  /// Throws os::Error only if even memory is refused.
  MemberFile place(const Member& member, std::string_view content);

 private:
  class Place;

  detail::Mutex mutex_;
  std::unique_ptr<Place> place_;
};

}  // namespace hotstart::entry
