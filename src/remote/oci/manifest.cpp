#include "remote/oci/manifest.hpp"

#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "remote/module/json.hpp"

namespace hotstart::net {
namespace {

constexpr std::string_view kConfigType = "application/vnd.hotstart.config.v1+json";
constexpr std::string_view kIndexType = "application/vnd.hotstart.index.v1";
constexpr std::string_view kPackType = "application/vnd.hotstart.pack.v1";
constexpr const char* kSetsNote = "hotstart.sets";
constexpr const char* kPushesNote = "hotstart.pushes";
constexpr std::string_view kAlgorithm = "sha256:";

Json descriptor_of(const remote::OciBlob& blob, std::string_view type) {
  Json descriptor{{"mediaType", type}, {"digest", digest_text(blob)}, {"size", blob.size}};
  if (blob.holds_sets) descriptor["annotations"][kSetsNote] = "true";
  return descriptor;
}

remote::OciBlob blob_in(const Json& descriptor) {
  const std::string text = text_of(descriptor, "digest");
  const auto digest = text.starts_with(kAlgorithm)
                          ? wire::from_hex<Digest>(text.substr(kAlgorithm.size()))
                          : std::nullopt;
  if (!digest) throw wire::Malformed("a layer has no SHA-256");
  return {*digest, number_of(descriptor, "size"),
          text_of(member_of(descriptor, "annotations"), kSetsNote) == "true"};
}

}  // namespace

remote::OciBlob artifact_config() { return {Sha256::of(kArtifactConfig), kArtifactConfig.size()}; }

std::string digest_text(const remote::OciBlob& blob) {
  return std::string(kAlgorithm) + wire::hex(wire::bytes_of(blob.digest));
}

bool is_push_id(std::string_view text) { return text.size() == 16 && wire::is_hex(text); }

remote::OciManifest parse_manifest(std::string_view text) {
  const Json document = parse_json(text);
  const Json& layers = member_of(document, "layers");
  if (text_of(member_of(document, "config"), "mediaType") != kConfigType || !layers.is_array()) {
    throw wire::Malformed("it is an image, or another program's artifact");
  }
  if (layers.empty() || text_of(layers.front(), "mediaType") != kIndexType) {
    throw wire::Malformed("its first layer is no index");
  }
  remote::OciManifest manifest{blob_in(layers.front())};
  for (const Json& layer : layers) {
    if (text_of(layer, "mediaType") == kPackType) manifest.packs.push_back(blob_in(layer));
  }
  for (std::string& id : pieces_of(text_of(member_of(document, "annotations"), kPushesNote), ' ')) {
    if (is_push_id(id)) manifest.pushes.insert(std::move(id));
  }
  return manifest;
}

std::string encode_manifest(const remote::OciManifest& manifest) {
  Json document{{"schemaVersion", 2},
                {"mediaType", kManifestType},
                {"config", descriptor_of(artifact_config(), kConfigType)}};
  Json& layers = document["layers"];
  layers.push_back(descriptor_of(manifest.index, kIndexType));
  for (const remote::OciBlob& pack : manifest.packs)
    layers.push_back(descriptor_of(pack, kPackType));
  std::string ids;
  for (const std::string& id : manifest.pushes) ids += (ids.empty() ? "" : " ") + id;
  if (!ids.empty()) document["annotations"][kPushesNote] = ids;
  return document.dump();
}

}  // namespace hotstart::net
