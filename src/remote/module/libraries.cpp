#include "remote/module/libraries.hpp"

#include <curl/curl.h>
#include <openssl/crypto.h>

#include <atomic>
#include <chrono>
#include <mutex>

#include "base/os/clock.hpp"
#include "remote/store.hpp"

namespace hotstart::net {
namespace {

constinit std::atomic<int> library_calls{0};
constinit std::atomic<bool> openssl_is_gone{false};

[[maybe_unused]] void await_library_calls() {
  using namespace std::chrono_literals;
  openssl_is_gone = true;
  for (int i = 0; i < 2000 && library_calls > 0; ++i) os::sleep_for(1ms);
}

// Neither library is ever cleaned up by us: an upload may still run while the process exits. But if
// the program used OpenSSL first, that has already arranged to clean itself up.
bool set_up_libraries() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
#if OPENSSL_VERSION_MAJOR < 4
  OPENSSL_atexit(await_library_calls);
#endif
  return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

}  // namespace

LibraryCall::LibraryCall() {
  std::unique_lock gate(fork_gate_);
  static const bool ready = set_up_libraries();
  ++library_calls;
  if (!ready || openssl_is_gone) {
    --library_calls;
    throw Fault(Fault::Kind::unreachable,
                ready ? "the process is exiting" : "cannot set up libcurl");
  }
  gate.release();
}

LibraryCall::~LibraryCall() {
  --library_calls;
  fork_gate_.unlock();
}

}  // namespace hotstart::net
