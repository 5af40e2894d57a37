#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/settings/url.hpp"
#include "hotstart/detail/mutex.hpp"
#include "remote/module/http_client.hpp"
#include "remote/s3/aws_profile.hpp"
#include "remote/s3/aws_session.hpp"

namespace hotstart::net {

/// Signed requests to one bucket. Thread-safe, and usable after a fork.
class S3Bucket {
 public:
  /// Google Cloud Storage takes headers of its own only in a request that it signs its own way.
  enum class Dialect : std::uint8_t { amazon, google };

  struct Answer : Response {
    /// S3's name for the error, if it is one.
    std::string code{};
    /// Set if it is an error.
    std::optional<Fault> fault{};

    /// There is no such object, as far as we may know: without the right to list, S3 says "denied".
    [[nodiscard]] bool absent() const noexcept;
    void require_success() const;
  };

  S3Bucket(const settings::Url& url, os::Duration timeout);

  /// The part of a URL that names an object. All names are relative to the remote's own path.
  [[nodiscard]] std::string path_of(std::string_view name) const;

  /// `request.url` is relative to the bucket. Any query is sorted, encoded, and has a `=` in each
  /// part, since libcurl signs it as it is. Throws Fault only if there is no answer.
  Answer send(Request request, Dialect dialect = Dialect::amazon) const;  // NOLINT(*-nodiscard)

  /// Visits each object whose name starts with `start`.
  void list(const std::string& start,
            const std::function<void(std::string_view name, std::uint64_t size)>& visit) const;

 private:
  S3Bucket(const settings::Url& url, os::Duration timeout, const AwsProfile& profile);

  [[nodiscard]] std::string region() const;
  bool learn_region(const Answer& answer, std::string_view used) const;
  [[nodiscard]] Answer send_to(std::string_view region, Request request, Dialect dialect) const;

  std::string bucket_;
  std::string prefix_;
  std::string endpoint_;
  mutable detail::Mutex mutex_;
  mutable std::string region_;
  AwsSession session_;
  HttpClient client_;
};

/// For a successful answer that lacks what S3 would have put in it.
Fault not_s3(std::string_view action);

}  // namespace hotstart::net
