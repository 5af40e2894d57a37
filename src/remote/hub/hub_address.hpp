#pragma once

// What Hotstart keeps in a repository of the Hugging Face Hub:
//
//   hotstart/v1/index                          a PackIndex
//   hotstart/v1/packs/<2 hex>/<32 hex>.hotpack never changed

#include <fmt/core.h>

#include <string>

#include "base/encoding/wire.hpp"
#include "core/settings/url.hpp"
#include "remote/packed/pack_index.hpp"

namespace hotstart::remote {

/// The parts of an `hf://` URL.
struct HubAddress {
  static constexpr std::string_view kIndexPath = "hotstart/v1/index";

  static std::string path_of(const PackIndex::PackName& pack) {
    return fmt::format("hotstart/v1/packs/{0:.2}/{0}{1}", wire::hex(wire::bytes_of(pack)),
                       pack::kSuffix);
  }

  explicit HubAddress(const settings::Url& url) : is_dataset(url.host == "datasets") {
    const std::string whole = is_dataset ? url.path.substr(1) : url.host + url.path;
    repository = whole.substr(0, whole.find('@'));
    if (whole.size() > repository.size() + 1) revision = whole.substr(repository.size() + 1);
  }

  bool is_dataset;
  /// `owner/name`
  std::string repository;
  std::string revision = "main";
};

}  // namespace hotstart::remote
