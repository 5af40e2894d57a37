#include "hotstart/jit/shared_library.hpp"

#include <dlfcn.h>

#include <optional>
#include <system_error>
#include <utility>

#include "adapters/shared_library/recipe.hpp"

namespace hotstart::jit {

class SharedLibrary::Loaded {
 public:
  Loaded(Key key, Entry entry)
      : key_(std::move(key)),
        entry_(std::move(entry)),
        path_(entry_.path(Recipe::kMember)),
        handle_(dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)),
        refusal_(handle_ == nullptr ? dlerror() : "") {}
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;
  ~Loaded() {
    if (handle_ != nullptr) dlclose(handle_);
  }

  [[nodiscard]] const Key& key() const noexcept { return key_; }
  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  /// Null if the loader refused it.
  [[nodiscard]] void* handle() const noexcept { return handle_; }
  [[nodiscard]] const std::string& refusal() const noexcept { return refusal_; }

 private:
  Key key_;
  Entry entry_;  // Keeps the file from eviction.
  std::filesystem::path path_;
  void* handle_;
  std::string refusal_;
};

SharedLibrary::SharedLibrary(Cache& cache, const Source& source, const Options& options) try {
  Recipe recipe(source, host());
  for (;;) {
    Claim claim = recipe.claim(cache, options);
    const std::optional<Entry> stored = claim.entry();
    auto loaded =
        std::make_shared<const Loaded>(recipe.key(), stored ? *stored : recipe.build(cache, claim));
    if (loaded->handle() != nullptr) {
      loaded_ = std::move(loaded);
      return;
    }
    cache.reject(recipe.key(), loaded->refusal());
    // A rejected entry never comes back, so a further hit is another host's or process's result.
    if (!stored) {
      throw Error("cannot load the library that was just compiled: " + loaded->refusal());
    }
  }
} catch (const std::system_error& error) {
  throw Error(error.what());
}

const std::filesystem::path& SharedLibrary::path() const noexcept { return loaded_->path(); }

const Key& SharedLibrary::key() const noexcept { return loaded_->key(); }

void* SharedLibrary::address(const std::string& name) const {
  void* const found = dlsym(loaded_->handle(), name.c_str());
  if (found == nullptr) {
    throw UsageError("the library has no symbol '" + name +
                     "'; in C++, declare it extern \"C\", and neither static nor inline");
  }
  return found;
}

}  // namespace hotstart::jit
