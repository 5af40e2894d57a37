#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "remote/module/credentials.hpp"
#include "remote/oci/oci_address.hpp"

namespace hotstart::net {

/// Requests to one repository of a registry. It logs in when the registry first asks for that, and
/// uses TLS unless the registry is on this machine and has none. Thread-safe, and usable after a
/// fork.
class RegistryClient {
 public:
  RegistryClient(const OciAddress& address, const remote::StoreOptions& options);

  [[nodiscard]] const HttpOptions& options() const noexcept { return options_; }

  /// `place` is below the repository, as in `tags/list`, or is an address that the registry gave.
  /// It sets `request.url`. Throws Fault if there is no answer, or another server denies it.
  Response send(const HttpClient& client, Request& request, const std::string& place) const;

  /// For an answer that the caller has no use for.
  [[nodiscard]] Fault fault(const Request& request, const Response& response) const;

 private:
  struct Demand;

  Response send_over(bool tls, const HttpClient& client, Request& request,
                     const std::string& place) const;

  OciAddress address_;
  HttpOptions options_;
  /// Unknown at first for a registry on this machine.
  mutable std::atomic<std::optional<bool>> tls_;
  std::shared_ptr<Demand> demand_;
  CredentialSession session_;
};

}  // namespace hotstart::net
