#pragma once

#include <curl/curl.h>

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/os/clock.hpp"
#include "remote/store.hpp"

namespace hotstart::net {

/// A libcurl handle and its connections, for one thread at a time. It uses no signals, verifies
/// TLS, and has sockets that close on exec and in the child of a fork. That child may only destroy
/// it, which sends nothing. Its functions throw Fault.
class Curl {
 public:
  /// A `ca_file` replaces all other trusted certificates.
  explicit Curl(std::string ca_file = {});
  Curl(const Curl&) = delete;
  Curl& operator=(const Curl&) = delete;
  ~Curl();

  [[nodiscard]] bool inherited() const noexcept;
  /// For `curl_easy_getinfo`, and for `curl_easy_send` and `curl_easy_recv` inside a LibraryCall.
  [[nodiscard]] CURL* get() const noexcept { return easy_; }

  /// Forgets the last transfer and its options, and keeps its connection for the next.
  void reset();

  template <class T>
  void set(CURLoption option, T value) {
    check_option(curl_easy_setopt(easy_, option, value));
  }

  /// Runs the transfer, or with CURLOPT_CONNECT_ONLY makes the connection. It times out once the
  /// peer has been waited for during `timeout` and not a byte has moved, or hardly any (see Lag).
  /// `grace`, if given, says how much longer to wait just now.
  [[nodiscard]] CURLcode perform(os::Duration timeout,
                                 const std::function<os::Duration()>& grace = {});

  /// "`action`: the reason", of the kind that suits `code`. It repeats no URL.
  [[nodiscard]] Fault fault(CURLcode code, std::string_view action) const;

 private:
  static void check_option(CURLcode code);
  void trust_certificates();
  void release() noexcept;
  /// Of the bodies, in both directions.
  [[nodiscard]] std::int64_t bytes_moved() const;
  CURLcode time_out(std::string_view why);

  std::uint64_t fork_generation_;
  std::string ca_file_;
  std::string ca_directory_;
  CURLM* multi_ = nullptr;
  CURL* easy_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> error_{};
};

}  // namespace hotstart::net
