#pragma once

// An audit is a claim without an entry, so every caller of `claim` has audits with no code of its
// own. The compile supplies the comparison, and only an audit calls it. So a miss pays nothing for
// it, and entries need no field for it.

#include <atomic>
#include <string>

#include "core/entry/blob.hpp"
#include "hotstart/files.hpp"

namespace hotstart::detail {

/// A hit that is being compiled as well.
class Audit {
 public:
  /// It is counted in `under_way` while it lives.
  Audit(entry::BlobPtr stored, std::atomic<int>& under_way) noexcept
      : stored_(std::move(stored)), under_way_(under_way) {
    ++under_way_;
  }
  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;
  ~Audit() { --under_way_; }

  [[nodiscard]] const entry::BlobPtr& stored() const noexcept { return stored_; }
  /// In words, or empty if there is none. `same` may be null.
  [[nodiscard]] std::string difference(const entry::Blob& fresh,
                                       const Files::Comparison& same) const;

 private:
  entry::BlobPtr stored_;
  std::atomic<int>& under_way_;
};

}  // namespace hotstart::detail
