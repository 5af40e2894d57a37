#pragma once

// Each check tries the real thing, and removes what it made.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/lease/lease.hpp"
#include "core/settings/directory.hpp"
#include "insight/doctor/diagnosis.hpp"
#include "remote/remote.hpp"

namespace hotstart::doctor {

Section check_directory(const settings::Config& config, const settings::DirectoryChoice& choice);

/// Its leases go into `leases`.
Section check_remote(const settings::Url& url, const remote::Context& context, Section& leases);

/// A finding for each lease that is held in `place`, whose holder may be silent for `allowed`.
void check_leases(std::string_view place, const std::vector<lease::Holding>& held,
                  os::Duration allowed, Section& leases);

Section check_frameworks(const std::string& python);

}  // namespace hotstart::doctor
