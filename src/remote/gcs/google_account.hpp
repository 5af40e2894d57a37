#pragma once

#include "remote/module/oauth.hpp"

namespace hotstart::net {

/// A token for Cloud Storage, by way of the account that a file of Google's describes. Throws
/// Fault, which repeats no secret of the file.
Credentials google_account_token(const Json& account, os::Duration timeout);

}  // namespace hotstart::net
