#include "hotstart/detail/kernel_recipe.hpp"

#include <optional>
#include <utility>

#include "adapters/gpu_source/kernel_inputs.hpp"
#include "hotstart/detail/unstored.hpp"

namespace hotstart::detail {

KernelRecipe::Result KernelRecipe::get_or_compile(Cache& cache, const Options& call,
                                                  const Compile& compile,
                                                  const Accepts& accepts) const {
  KernelInputs inputs(*this);
  const Key& key = inputs.key();
  std::optional<Claim> claim = cache.claim(key, inputs.for_lookup(call));
  if (const auto& found = claim->entry()) return {key, *found};

  std::string in_headers = inputs.find_headers();
  if (!inputs.question().empty() && !accepts(inputs.question())) {
    in_headers = "a macro of the compiler's own may be part of a header's name";
    inputs.distrust_headers();
  }
  if (!in_headers.empty()) claim.reset();  // Nobody gains by waiting.
  Output output = compile(inputs.fingerprint());

  Files files;
  for (auto& [member, content] : output.members) {
    inputs.note_output(content);
    files.add(member, std::move(content));
  }
  const std::string& obstacle = output.obstacle.empty() ? in_headers : output.obstacle;
  if (!obstacle.empty()) {
    report_unstored(cache, adapter, obstacle);
    return {key, unstored_entry(key, files)};
  }
  inputs.record(files);
  return {key, claim->publish(files)};
}

}  // namespace hotstart::detail
