#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart::test {

/// A fresh directory, removed with all that it holds.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Makes the parent directories too. Returns `path`.
std::filesystem::path write_file(const std::filesystem::path& path, std::string_view content);
std::string read_file(const std::filesystem::path& path);
/// Every regular file below `directory`, sorted.
std::vector<std::filesystem::path> files_below(const std::filesystem::path& directory);

}  // namespace hotstart::test
