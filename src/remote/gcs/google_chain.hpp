#pragma once

#include "remote/module/credentials.hpp"

namespace hotstart::net {

/// Application default credentials: from the file that a variable names, else from gcloud's, else
/// from the metadata server. If that source fails this throws Fault, rather than go on as somebody
/// else. Anonymous where there is none.
Credentials find_google_credentials(os::Duration timeout);

}  // namespace hotstart::net
