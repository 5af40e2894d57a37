#pragma once

#include <memory>

#include "remote/s3/aws_chain.hpp"

namespace hotstart::net {

/// Credentials that are renewed before they expire, by one thread in the background. A request
/// waits for that thread only when there are none, and not for ever, whatever a credential_process
/// does. Thread-safe, and usable after a fork.
class AwsSession {
 public:
  explicit AwsSession(AwsChainOptions options);

  /// Throws Fault.
  [[nodiscard]] std::shared_ptr<const AwsCredentials> credentials() const;
  /// The server has refused these, so the next call looks for others.
  void discard(const std::shared_ptr<const AwsCredentials>& refused) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace hotstart::net
