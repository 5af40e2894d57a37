#pragma once

#include <string>
#include <string_view>

#include "remote/oci/registry.hpp"

namespace hotstart::net {

constexpr std::string_view kManifestType = "application/vnd.oci.image.manifest.v1+json";
/// Every manifest must name such a blob, and its type tells tools what the artifact is.
constexpr std::string_view kArtifactConfig = "{}";

remote::OciBlob artifact_config();
/// `sha256:<64 hex>`
std::string digest_text(const remote::OciBlob& blob);
bool is_push_id(std::string_view text);

/// Throws wire::Malformed unless it is one of Hotstart's.
remote::OciManifest parse_manifest(std::string_view text);
std::string encode_manifest(const remote::OciManifest& manifest);

}  // namespace hotstart::net
