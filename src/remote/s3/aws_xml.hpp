#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>

#include "remote/module/http_client.hpp"

namespace hotstart::net {

/// The body of a response from S3 or STS. What is not XML reads as empty.
class AwsXml {
 public:
  explicit AwsXml(std::string_view text) {
    if (!document_.load_buffer(text.data(), text.size())) document_.reset();
  }

  [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }
  [[nodiscard]] bool is(std::string_view root_name) const { return root().name() == root_name; }

  /// Such as `NoSuchKey`; empty if this is no error. It is all that messages show of one, since the
  /// rest may repeat the request with its session token.
  [[nodiscard]] std::string error_code() const {
    return word_only((is("Error") ? root() : root().child("Error")).child_value("Code"));
  }

 private:
  pugi::xml_document document_;
};

}  // namespace hotstart::net
