#pragma once

#include <memory>
#include <string_view>

#include "entry/member_file.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::entry {

/// Members as files of this process alone, for when no FileStore can take them. They go to a
/// scratch directory where code may run, else to memory, and last as long as this object.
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
