#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/encoding/wire.hpp"
#include "remote/module/json.hpp"
#include "remote/module/stores.hpp"
#include "remote/oci/manifest.hpp"
#include "remote/oci/registry_client.hpp"
#include "remote/packed/packed_store.hpp"

namespace hotstart::net {
namespace {

/// A registry checks what it is sent, and moves it to its storage.
constexpr os::Duration kRegistryGrace = std::chrono::seconds(30);
constexpr int kMostTagPages = 10'000;
/// All of them, or a registry would deny that a tag with an image exists.
constexpr const char* kAcceptManifests =
    "Accept: application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, "
    "application/vnd.docker.distribution.manifest.v2+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json";

/// One tag of a repository in an OCI registry.
class OciStore final : public PackedStore, private remote::Registry {
 public:
  using Warn = decltype(remote::StoreOptions::warn);

  OciStore(std::shared_ptr<const RegistryClient> registry, std::string tag, Warn warn, bool is_push)
      : PackedStore(registry->options()),
        registry_(std::move(registry)),
        tag_(std::move(tag)),
        warn_(std::move(warn)),
        is_push_(is_push) {}

  Registry* registry() noexcept override { return this; }

 private:
  SnapshotPtr fetch_snapshot() override {
    auto fresh = std::make_shared<remote::OciSnapshot>();
    const Response found = ask("manifests/" + tag_, {.headers = {kAcceptManifests}}, 404);
    if (!found.ok()) return fresh;
    try {
      fresh->manifest = parse_manifest(found.body);
      fresh->commit = digest_text(fresh->manifest.index);
      const SnapshotPtr last = snapshot();
      fresh->index =
          last && last->commit == fresh->commit ? last->index : fetch_index(fresh->commit);
    } catch (const wire::Malformed& damage) {
      if (is_push_) {
        // It must not stand in the way of all later pushes.
        warn_(fmt::format("the tag {} is left out, since {}. Delete it", tag_, damage.what()));
        return std::make_shared<remote::OciSnapshot>();
      }
      throw Fault(
          Fault::Kind::refused,
          fmt::format("cannot use the tag {}: {}. Delete it, or end the URL with another :tag",
                      tag_, damage.what()));
    }
    return fresh;
  }

  remote::PackIndex fetch_index(const std::string& digest) {
    std::string bytes;
    const auto add = [&](std::string_view part) { add_to_index(bytes, part); };
    if (!ask("blobs/" + digest, {.sink = add}, 404).ok()) {
      throw wire::Malformed("the registry has lost its index");
    }
    return remote::PackIndex::parse(bytes);
  }

  Range ask_for_range(Request& request, const PackName& pack, const Snapshot& snapshot) override {
    const auto& packs = static_cast<const remote::OciSnapshot&>(snapshot).manifest.packs;
    const auto blob = std::ranges::find(packs, pack, &remote::OciBlob::name);
    if (blob == packs.end()) return {false};
    const Response response = registry_->send(client(), request, "blobs/" + digest_text(*blob));
    if (response.status == 404) return {false};
    if (!response.ok() && response.status != kPastTheEnd) throw registry_->fault(request, response);
    return {};
  }

  std::set<std::string> pushes() override {
    const std::string start = push_prefix();
    std::set<std::string> ids;
    std::string place = "tags/list";
    for (int pages = 0; !place.empty(); ++pages) {
      if (pages == kMostTagPages) throw Fault(Fault::Kind::refused, "its list of tags has no end");
      const Response response = ask(place, {.grace = kRegistryGrace}, 404);
      const Json page = parse_json(response.body);
      for (const Json& tag : member_of(page, "tags")) {
        const std::string name = tag.is_string() ? tag.get<std::string>() : "";
        if (name.starts_with(start) && is_push_id(name.substr(start.size())))
          ids.insert(name.substr(start.size()));
      }
      // As in `Link: </v2/name/tags/list?last=b>; rel="next"`.
      const std::string link = response.header("link");
      std::string_view next = link;
      take_until(next, '<');
      place = take_until(next, '>');
    }
    return ids;
  }

  std::unique_ptr<remote::Store> open_push(const std::string& id) override {
    return std::make_unique<OciStore>(registry_, push_prefix() + id, warn_, true);
  }

  bool has(const remote::OciBlob& blob) override {
    return ask("blobs/" + digest_text(blob), {.method = "HEAD"}, 404).ok();
  }

  void upload(const remote::OciBlob& blob, std::string_view bytes) override {
    if (has(blob)) return;
    std::string place =
        ask("blobs/uploads/", {.method = "POST", .grace = kRegistryGrace}).header("location");
    if (place.empty()) throw Fault(Fault::Kind::refused, "it does not say where to upload to");
    place += fmt::format("{}digest={}", place.find('?') == std::string::npos ? '?' : '&',
                         percent_encode(digest_text(blob)));
    ask(place, {.method = "PUT",
                .headers = {"Content-Type: application/octet-stream"},
                .body = bytes,
                .grace = kRegistryGrace});
  }

  void publish(const remote::OciManifest& manifest, const std::string& id) override {
    upload(artifact_config(), kArtifactConfig);
    const std::string text = encode_manifest(manifest);
    ask("manifests/" + (id.empty() ? tag_ : push_prefix() + id),
        {.method = "PUT",
         .headers = {fmt::format("Content-Type: {}", kManifestType)},
         .body = text,
         .grace = kRegistryGrace});
  }

  [[nodiscard]] std::string push_prefix() const { return tag_ + "-push-"; }

  /// Throws Fault unless the answer is a success, or has the status `tolerated`.
  Response ask(const std::string& place, Request request, int tolerated = 0) {
    Response response = registry_->send(client(), request, place);
    if (!response.ok() && response.status != tolerated) throw registry_->fault(request, response);
    return response;
  }

  std::shared_ptr<const RegistryClient> registry_;
  std::string tag_;
  Warn warn_;
  bool is_push_;
};

}  // namespace

std::unique_ptr<remote::Store> open_oci_store(const settings::Url& url,
                                              const remote::StoreOptions& options) {
  const OciAddress address(url);
  return std::make_unique<OciStore>(std::make_shared<const RegistryClient>(address, options),
                                    address.tag, options.warn, false);
}

}  // namespace hotstart::net
