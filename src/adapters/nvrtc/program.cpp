#include <algorithm>
#include <functional>
#include <utility>

#include "adapters/nvrtc/library.hpp"
#include "base/encoding/text.hpp"
#include "hotstart/detail/kernel_recipe.hpp"
#include "hotstart/jit/nvrtc.hpp"

namespace hotstart::jit {
namespace {

using detail::KernelRecipe;
using Source = NvrtcProgram::Source;

template <class Range, class Projection = std::identity>
std::vector<const char*> c_strings(const Range& items, Projection text_of = {}) {
  std::vector<const char*> pointers;
  pointers.reserve(items.size());
  for (const auto& item : items) pointers.push_back(std::invoke(text_of, item).c_str());
  return pointers;
}

/// Owns an nvrtcProgram.
class Compilation {
 public:
  Compilation(const nvrtc::Library& library, const Source& source)
      : library_(library),
        name_(source.name),
        destroy_(HOTSTART_NVRTC(library, nvrtcDestroyProgram)) {
    using Header = decltype(source.headers)::value_type;
    check(HOTSTART_NVRTC(library_, nvrtcCreateProgram)(
        &program_, source.text.c_str(), name_.c_str(), static_cast<int>(source.headers.size()),
        c_strings(source.headers, &Header::second).data(),
        c_strings(source.headers, &Header::first).data()));
  }
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  ~Compilation() { destroy_(&program_); }

  /// The members of the entry, which docs/reference/format.md describes.
  std::map<std::string, std::string> run(const std::vector<std::string>& options,
                                         const std::vector<std::string>& expressions) {
    for (const std::string& expression : expressions) {
      check(HOTSTART_NVRTC(library_, nvrtcAddNameExpression)(program_, expression.c_str()));
    }
    const nvrtcResult result = HOTSTART_NVRTC(library_, nvrtcCompileProgram)(
        program_, static_cast<int>(options.size()), c_strings(options).data());
    const std::string log = text("ProgramLog");
    check(result, log);

    std::string names;
    for (const std::string& expression : expressions) {
      const char* name = nullptr;
      check(HOTSTART_NVRTC(library_, nvrtcGetLoweredName)(program_, expression.c_str(), &name),
            log);
      names += expression + '\0' + name + '\0';
    }
    const std::string lto = bytes("LTOIR");
    return {{"cubin", bytes("CUBIN")},
            {"ptx", text("PTX") + '\0'},
            {"ir", lto.empty() ? bytes("OptiXIR") : lto},
            {"names", names},
            {"log", log + '\0'}};
  }

 private:
  void check(nvrtcResult result, const std::string& log = "") const {
    if (result == NVRTC_SUCCESS) return;
    throw CompileError("NVRTC failed on " + name_ + " with " +
                           HOTSTART_NVRTC(library_, nvrtcGetErrorString)(result),
                       log);
  }

  /// Each output has a pair of functions like those of the PTX.
  [[nodiscard]] std::string bytes(const std::string& output) const {
    const std::string getter = "nvrtcGet" + output;
    std::size_t size = 0;
    check(library_.function<decltype(nvrtcGetPTXSize)>((getter + "Size").c_str())(program_, &size));
    std::string content(size, '\0');
    if (size > 0) {
      check(library_.function<decltype(nvrtcGetPTX)>(getter.c_str())(program_, content.data()));
    }
    return content;
  }

  [[nodiscard]] std::string text(const std::string& output) const {
    std::string content = bytes(output);
    content.erase(content.find_last_not_of('\0') + 1);
    return content;
  }

  const nvrtc::Library& library_;
  const std::string& name_;
  decltype(nvrtcDestroyProgram)* destroy_;
  nvrtcProgram program_ = nullptr;
};

void validate(const Source& source) {
  if (source.architecture.empty()) {
    throw UsageError("Source::architecture is empty; name one such as sm_90 or compute_90");
  }
  const auto has_nul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  if (has_nul(source.architecture) || std::ranges::any_of(source.name_expressions, has_nul)) {
    throw UsageError("the architecture or a name expression has a NUL character in it");
  }
}

std::string_view text_member(const Entry& entry, std::string_view name) {
  const std::string_view bytes = entry.text(name);
  return bytes.substr(0, bytes.size() - 1);
}

}  // namespace

struct NvrtcProgram::State : KernelRecipe::Result {};

NvrtcProgram::NvrtcProgram(Cache& cache, const Source& source, const Options& options) {
  validate(source);
  nvrtc::Library library(source.library);
  const KernelRecipe recipe{
      .adapter = "nvrtc",
      .fields = {{"nvrtc", library.identity()},
                 {"architecture", source.architecture},
                 {"name_expressions", source.name_expressions}},
      .text = source.text,
      .name = source.name,
      .headers = &source.headers,
      .options = source.options,
      .variables = {"NVRTC", "NV_NVVM_", "NVVM_"},
      .ignored_variables = {"NVRTC_DISABLE_", "NVRTC_INTERNAL_GLOBAL_LOCK", "NVRTC_PCH_HEAP_SIZE"}};

  const auto run = [&](const Source& what) -> KernelRecipe::Output {
    std::string obstacle = library.load();
    std::vector<std::string> words{"--gpu-architecture=" + source.architecture};
    words.insert(words.end(), source.options.begin(), source.options.end());
    return {Compilation(library, what).run(words, what.name_expressions), std::move(obstacle)};
  };
  const auto compile = [&](std::uint64_t /*headers_fingerprint*/) { return run(source); };
  const auto accepts = [&](const std::string& text) {
    Source other = source;
    other.text = text;
    other.name_expressions.clear();
    try {
      run(other);
      return true;
    } catch (const CompileError&) {
      return false;
    }
  };
  state_ =
      std::make_shared<const State>(State{recipe.get_or_compile(cache, options, compile, accepts)});
}

std::span<const std::byte> NvrtcProgram::cubin() const { return state_->entry["cubin"]; }
std::string_view NvrtcProgram::ptx() const { return text_member(state_->entry, "ptx"); }
std::span<const std::byte> NvrtcProgram::ir() const { return state_->entry["ir"]; }
std::string_view NvrtcProgram::log() const { return text_member(state_->entry, "log"); }
const Key& NvrtcProgram::key() const noexcept { return state_->key; }

const char* NvrtcProgram::lowered_name(std::string_view expression) const {
  for (std::string_view names = state_->entry.text("names"); !names.empty();) {
    if (take_until(names, '\0') == expression) return &names.front();
    take_until(names, '\0');
  }
  throw UsageError("'" + std::string(expression) +
                   "' is not among Source::name_expressions; add it there, spelled the same way");
}

}  // namespace hotstart::jit
