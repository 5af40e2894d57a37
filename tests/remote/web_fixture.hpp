#pragma once

#include <gtest/gtest.h>

#include <list>
#include <string>
#include <vector>

#include "base/encoding/wire.hpp"
#include "remote/mock_server.hpp"
#include "remote/server.hpp"
#include "support/child.hpp"
#include "support/expect.hpp"
#include "support/temp_dir.hpp"

namespace hotstart::test {

using Kind = Fault::Kind;
using Asked = MockServer::Request;
using Reply = MockServer::Reply;

inline auto always(Reply reply) {
  return [reply = std::move(reply)](const Asked&) { return reply; };
}

inline Reply s3_error(int status, const std::string& code) {
  return {status, "<Error><Code>" + code + "</Code><Token-0>sesame</Token-0></Error>"};
}

/// Every secret in these tests has "sesame" in it.
inline ::testing::AssertionResult says(const Fault& fault, Kind kind, std::string_view part) {
  if (fault.kind() != kind) {
    return ::testing::AssertionFailure()
           << "its kind is " << static_cast<int>(fault.kind()) << ": " << fault.what();
  }
  if (has(fault.what(), "sesame")) return ::testing::AssertionFailure() << "leak: " << fault.what();
  return has(fault.what(), part);
}

class WebTest : public ::testing::Test {
 protected:
  ~WebTest() override {
    while (!variables_.empty()) variables_.pop_back();
  }

  void set(const std::string& variable, const std::optional<std::string>& value) {
    variables_.emplace_back(variable, value);
  }

  const Server& use(const std::string& kind) {
    const Server& server = Server::shared(kind);
    variables_.splice(variables_.end(), server.environment());
    return server;
  }

  std::unique_ptr<remote::Store> open(const std::string& url) {
    options.warn = [this](std::string_view message) { warnings.emplace_back(message); };
    return open_store(url, options);
  }

  std::unique_ptr<remote::Store> open_bucket(const MockServer& server, const char* more = "") {
    return open("s3://bucket?endpoint=" + server.url() + more);
  }

  Fault get_fault(remote::Store& store) const {
    return fault_of([&] { fetch(store, key); });
  }

  Fault put_fault(remote::Store& store, std::size_t size = 10) const {
    return fault_of([&] { store.put(key, std::string(size, 'x')); });
  }

  remote::StoreOptions options = patient_options();
  std::vector<std::string> warnings;
  TempDir directory;
  const Digest key = fresh_key();
  const std::string digits = wire::hex(wire::bytes_of(key));
  const std::string name = "v1/" + digits.substr(0, 2) + '/' + digits;

 private:
  std::list<Variable> variables_;
};

}  // namespace hotstart::test
