#pragma once

#include "hotstart/detail/mutex.hpp"

namespace hotstart::net {

/// Surrounds each call that may enter OpenSSL, by itself or through libcurl, and sets both up at
/// its first use. `fork` waits for it, so that no child inherits one of their locks, and so does
/// OpenSSL's clean-up at exit. So nothing may wait for the network inside one. They may nest.
class LibraryCall {
 public:
  /// Throws Fault once the process is exiting and OpenSSL is gone.
  LibraryCall();
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  ~LibraryCall();

 private:
  /// Never contended. Holding any Mutex is what keeps a fork waiting.
  detail::Mutex fork_gate_;
};

}  // namespace hotstart::net
