#pragma once

// Files that have conditions are listed below a name that no tool's file is published under, so
// hosts that differ each keep their own:
//
//   .tmp-if/ID        a file whose content is the conditions; ID is the start of its digest
//   .tmp-if/ID/PATH   the record of PATH where they hold

#include <map>
#include <optional>
#include <set>
#include <string>

#include "adapters/directory/repository.hpp"
#include "adapters/directory/shared_folder.hpp"
#include "adapters/directory/uses.hpp"

namespace hotstart::directory {

/// Which of a listing's files suit one job, and which conditions its own files get.
class JobInputs {
 public:
  /// In the job's turn at `folder`. Throws os::Error.
  JobInputs(Repository& store, const SharedFolder& folder, Place place);

  /// Whether the files that are in the directory now suit this job, as far as is known.
  [[nodiscard]] bool suit() const noexcept { return suit_; }
  /// The same, and all is known.
  [[nodiscard]] bool are_proved() const { return suit_ && uses_.gap().empty(); }
  /// The records whose conditions hold, by their paths in the directory.
  Listing select(const Listing& stored);
  /// Why `select` left out the latest files that it did. Empty if it left out none.
  [[nodiscard]] const std::string& refusal() const noexcept { return refusal_; }

  /// Once the selected files are restored. `keeps_others` says whether any others have stayed.
  /// Throws os::Error.
  void begin(bool keeps_others);
  /// For toolchain::kUseLogsVariable.
  [[nodiscard]] std::string log() const;

  /// Why the files that were finished before this call cannot be published. Empty if they can.
  std::string doubt();
  /// As of `doubt`.
  [[nodiscard]] const Uses& uses() const noexcept { return uses_; }
  /// `changes` as they are to be stored, with the conditions as of `doubt`.
  Listing qualify(Listing changes);

 private:
  void append(const toolchain::Use& head, std::string_view text) const;

  Repository& store_;
  std::string directory_;
  bool alone_;
  Place place_;
  /// From before the restore, so that all which the job makes is dated later.
  toolchain::Use began_ = toolchain::Use::now(toolchain::Use::Kind::job, 0);
  Uses uses_;
  bool suit_ = false;
  /// By ID. Unset if they do not hold.
  std::map<std::string, std::optional<Conditions>, std::less<>> judged_;
  std::set<std::string> selected_;
  std::string refusal_;
};

}  // namespace hotstart::directory
