#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

namespace hotstart::test {

inline ::testing::AssertionResult has(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "'" << part << "' is not in: " << text;
}

/// The message of the `Exception` that `action` must throw.
template <class Exception, class F>
std::string message_of(F action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

}  // namespace hotstart::test
