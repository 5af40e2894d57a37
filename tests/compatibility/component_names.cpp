// As cpp_names.cpp, for the components that need a toolkit.

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include "gives.hpp"
#include "hotstart/jit/nvrtc.hpp"
#include "hotstart/jit/opencl.hpp"
#include "hotstart/jit/orc.hpp"

// NOLINTBEGIN(misc-use-internal-linkage)
namespace names {

using namespace hotstart;       // NOLINT(google-build-using-namespace)
using namespace hotstart::jit;  // NOLINT(google-build-using-namespace)

void nvrtc(Cache& cache) {
  const NvrtcProgram::Source source{.text = "",
                                    .architecture = "sm_90",
                                    .options = {"-dlto"},
                                    .headers = {{"tile.h", ""}},
                                    .name_expressions = {"&counter"},
                                    .name = "program.cu",
                                    .library = "libnvrtc.so"};
  const NvrtcProgram program(cache, source, Options());
  gives<std::span<const std::byte>>(program.cubin());
  gives<std::string_view>(program.ptx());
  gives<std::span<const std::byte>>(program.ir());
  gives<const char*>(program.lowered_name("&counter"));
  gives<std::string_view>(program.log());
  gives<Key>(program.key());
}

void opencl(Cache& cache, cl_context context, cl_device_id device) {
  const OpenClProgram::Source source{.text = "", .options = "-w"};
  const OpenClProgram program(cache, context, device, source, Options());
  gives<cl_program>(program.get());
  gives<std::string_view>(program.log());
  gives<Key>(program.key());
}

void orc(Cache& cache, const llvm::orc::JITTargetMachineBuilder& target,
         llvm::orc::IRCompileLayer& layer, const llvm::TargetMachine& machine) {
  static_assert(std::derived_from<OrcCompiler, llvm::orc::IRCompileLayer::IRCompiler> &&
                std::derived_from<OrcObjectCache, llvm::ObjectCache>);
  const OrcOptions options{
      .passes = "",
      .transform = [](llvm::Module&, llvm::TargetMachine&) { return llvm::Error::success(); },
      .extra = 1,
      .call = Options()};
  gives<llvm::Expected<std::unique_ptr<OrcCompiler>>>(OrcCompiler::create(cache, target, options));
  llvm::orc::LLJITBuilder().setCompileFunctionCreator(OrcCompiler::creator(cache, options));
  const std::shared_future<Entry> started =
      OrcCompiler::of(layer).get_or_start(llvm::orc::ThreadSafeModule());
  gives<std::unique_ptr<llvm::MemoryBuffer>>(OrcCompiler::object(started.get()));
  gives<OrcObjectCache>(OrcObjectCache(cache, machine, "extra", Options()));
}

}  // namespace names
// NOLINTEND(misc-use-internal-linkage)
