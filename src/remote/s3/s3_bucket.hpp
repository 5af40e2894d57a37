#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/settings/url.hpp"
#include "hotstart/detail/mutex.hpp"
#include "remote/bucket/bucket.hpp"
#include "remote/module/credentials.hpp"
#include "remote/s3/aws_profile.hpp"

namespace hotstart::net {

/// Signed requests to one bucket. Thread-safe, and usable after a fork.
class S3Bucket final : public Bucket {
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
  Answer send(const Request& request,
              Dialect dialect = Dialect::amazon) const;  // NOLINT(*-nodiscard)

  [[nodiscard]] std::optional<Object> read(std::string_view name) const override;
  [[nodiscard]] std::optional<std::string> write(std::string_view name, std::string_view text,
                                                 const std::string& version) const override;
  void list(const std::string& start, const Visitor& visit) const override;
  [[nodiscard]] std::string false_version() const override;

 private:
  /// The server may correct it.
  struct Place {
    AwsRoute route;
    std::string region;
  };

  S3Bucket(const settings::Url& url, os::Duration timeout, const AwsProfile& profile);

  [[nodiscard]] Place place() const;
  /// False if the answer tells nothing new.
  bool correct(Place& used, const Answer& answer) const;
  [[nodiscard]] Answer send_to(const Place& place, Request request, Dialect dialect) const;
  [[nodiscard]] std::string version_in(const Response& response) const;

  std::string bucket_;
  std::string prefix_;
  mutable detail::Mutex mutex_;
  mutable Place place_;
  /// Of conditional writes. A read tells it.
  mutable std::atomic<Dialect> dialect_{Dialect::amazon};
  std::shared_ptr<const HttpClient> client_;
  CredentialSession session_;
};

/// For a successful answer that lacks what S3 would have put in it.
Fault not_s3(std::string_view action);

}  // namespace hotstart::net
