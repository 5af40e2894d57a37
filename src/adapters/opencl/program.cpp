#include <algorithm>
#include <random>
#include <type_traits>
#include <utility>

#include "adapters/opencl/builtins.hpp"
#include "adapters/opencl/device.hpp"
#include "base/encoding/text.hpp"
#include "hotstart/detail/kernel_recipe.hpp"
#include "hotstart/jit/opencl.hpp"

namespace hotstart::jit {

struct ReleaseProgram {
  void operator()(cl_program program) const noexcept { clReleaseProgram(program); }
};

namespace {

using detail::KernelRecipe;

using OwnedProgram = std::unique_ptr<std::remove_pointer_t<cl_program>, ReleaseProgram>;

/// With its own cache off, PoCL unpacks a binary into the temporary directory that the binary
/// names, and removes that with the program, even while another program or process is using it.
void give_pocl_a_new_directory(std::string& binary) {
  constexpr std::string_view kPrefix = "_UNCACHED_";
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  constexpr std::size_t kRandomLetters = 6;
  const std::string_view header = std::string_view(binary).substr(0, 128);
  const std::size_t found = header.find(kPrefix);
  const std::size_t start = found + kPrefix.size();
  if (!header.starts_with("poclbin") || found == std::string_view::npos ||
      header.find('\0', found) != start + kRandomLetters) {
    return;
  }
  std::random_device random;
  for (std::size_t i = 0; i < kRandomLetters; ++i) {
    binary[start + i] = kLetters[random() % kLetters.size()];
  }
}

/// Makes programs for one device.
class Builder {
 public:
  Builder(cl_context context, cl_device_id device, const OpenClProgram::Source& source,
          const opencl::Builtins& builtins)
      : context_(context), device_(device), source_(source), builtins_(builtins) {}

  /// Null if the driver refuses it, and then `refusal` says how.
  OwnedProgram from_binary(std::string binary, std::string& refusal) const {
    give_pocl_a_new_directory(binary);
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    cl_int status = CL_SUCCESS;
    const char* call = "clCreateProgramWithBinary";
    OwnedProgram program(
        clCreateProgramWithBinary(context_, 1, &device_, &size, &bytes, nullptr, &status));
    if (status == CL_SUCCESS) {
      call = "clBuildProgram";
      status = build(program);
    }
    if (status == CL_SUCCESS) return program;
    if (!blames_the_input(status)) opencl::check(call, status);
    refusal = opencl::describe(call, status);
    return nullptr;
  }

  /// Throws CompileError.
  [[nodiscard]] OwnedProgram from_source(std::uint64_t headers_fingerprint) const {
    // A driver's own cache may go by the source alone, and so not notice an edited header.
    std::string text = source_.text + "\n\n";
    if (headers_fingerprint != 0)
      text += "/* headers " + std::to_string(headers_fingerprint) + " */\n";
    // PoCL's goes by the preprocessed source, which has no comments and nothing of the bitcode.
    if (builtins_.files) {
      text += "typedef int hotstart_builtins_" +
              (builtins_.obstacle.empty() ? Key("opencl", {{"builtins", *builtins_.files}}).hex()
                                          : std::to_string(std::random_device()())) +
              ";\n";
    }
    OwnedProgram program = create(text);
    const cl_int status = build(program);
    if (status == CL_SUCCESS) return program;
    if (!blames_the_input(status)) opencl::check("clBuildProgram", status);
    throw CompileError(opencl::describe("clBuildProgram", status), log_of(program));
  }

  [[nodiscard]] bool accepts(const std::string& text) const {
    return build(create(text + "kernel void hotstart_question(void) {}\n")) == CL_SUCCESS;
  }

  [[nodiscard]] std::string log_of(const OwnedProgram& program) const {
    try {
      return opencl::query_text("clGetProgramBuildInfo", clGetProgramBuildInfo, program.get(),
                                device_, CL_PROGRAM_BUILD_LOG);
    } catch (const Error&) {
      return {};  // The build's own outcome matters more.
    }
  }

  /// Empty if the driver gives none.
  [[nodiscard]] std::string binary_of(const OwnedProgram& program) const try {
    constexpr std::string_view kCall = "clGetProgramInfo";
    const auto devices =
        opencl::query<cl_device_id>(kCall, clGetProgramInfo, program.get(), CL_PROGRAM_DEVICES);
    const auto sizes =
        opencl::query<std::size_t>(kCall, clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES);
    // Not every driver skips a null buffer, so each device of the context gets one.
    std::vector<std::string> binaries(sizes.size());
    std::vector<char*> buffers(sizes.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      binaries[i].resize(sizes[i]);
      buffers[i] = binaries[i].data();
    }
    opencl::check(
        kCall, clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, buffers.size() * sizeof(char*),
                                static_cast<void*>(buffers.data()), nullptr));
    // A driver may list only the device that was built for, and the parent for a sub-device.
    if (binaries.size() == 1) return binaries[0];
    const std::size_t index = std::ranges::find(devices, device_) - devices.begin();
    return devices.size() == binaries.size() && index < devices.size() ? binaries[index] : "";
  } catch (const Error&) {
    return {};
  }

 private:
  static bool blames_the_input(cl_int status) {
    return status != CL_INVALID_CONTEXT && status != CL_INVALID_DEVICE &&
           status != CL_OUT_OF_HOST_MEMORY;
  }

  [[nodiscard]] OwnedProgram create(const std::string& text) const {
    const char* start = text.c_str();
    cl_int status = CL_SUCCESS;
    OwnedProgram program(clCreateProgramWithSource(context_, 1, &start, nullptr, &status));
    opencl::check("clCreateProgramWithSource", status);
    return program;
  }

  [[nodiscard]] cl_int build(const OwnedProgram& program) const {
    return clBuildProgram(program.get(), 1, &device_, source_.options.c_str(), nullptr, nullptr);
  }

  cl_context context_;
  cl_device_id device_;
  const OpenClProgram::Source& source_;
  const opencl::Builtins& builtins_;
};

KernelRecipe recipe_for(cl_device_id device, const OpenClProgram::Source& source) {
  return {.adapter = "opencl",
          .fields = opencl::fields_of(device),
          .text = source.text,
          // Empty words are kept, since a run of spaces may be inside quotes.
          .options = pieces_of(source.options, ' '),
          .implied_options = {"-I."},
          .variables = {"POCL_", "AMD_OCL_", "CLOVER_", "RUSTICL_", "IGC_", "CL_CONFIG_"},
          .ignored_variables = {"POCL_AFFINITY", "POCL_CACHE_DIR", "POCL_CPU_MAX_CU_COUNT",
                                "POCL_CPU_MIN_CU_COUNT", "POCL_DEBUG", "POCL_MAX_PTHREAD_COUNT",
                                "POCL_MEMORY_LIMIT", "POCL_PTHREAD_MIN_THREADS", "POCL_TRACING"}};
}

}  // namespace

struct OpenClProgram::State {
  OwnedProgram program;
  std::string log;
  Key key;
};

OpenClProgram::OpenClProgram(Cache& cache, cl_context context, cl_device_id device,
                             const Source& source, const Options& options) {
  KernelRecipe recipe = recipe_for(device, source);
  const opencl::Builtins builtins = opencl::builtins_of(opencl::driver_of(device).path);
  if (builtins.files) recipe.fields.push_back({"builtins", *builtins.files});
  const Builder builder(context, device, source, builtins);
  OwnedProgram program;
  const auto compile = [&](std::uint64_t headers_fingerprint) -> KernelRecipe::Output {
    program = builder.from_source(headers_fingerprint);
    const std::string binary = builder.binary_of(program);
    return {{{"binary", binary}, {"log", builder.log_of(program)}},
            binary.empty() ? "the driver gives no binary" : builtins.obstacle};
  };

  // A driver's binary is opaque, and PoCL's holds the name of a temporary file.
  Options call = options;
  call.audit = options.audit.value_or(false);

  // A second refusal is of a binary that another process has just made. Rejecting that too would
  // have the processes undo each other's work, so this one builds for itself.
  for (const bool is_last : {false, true}) {
    const auto [key, entry] = recipe.get_or_compile(
        cache, call, compile, [&](const std::string& text) { return builder.accepts(text); });
    std::string refusal;
    if (!program) program = builder.from_binary(std::string(entry.text("binary")), refusal);
    if (!program && is_last) program = builder.from_source(std::random_device()());
    if (program) {
      state_ = std::make_shared<const State>(
          State{std::move(program), std::string(entry.text("log")), key});
      return;
    }
    cache.reject(key, refusal);
  }
}

cl_program OpenClProgram::get() const noexcept { return state_->program.get(); }
std::string_view OpenClProgram::log() const { return state_->log; }
const Key& OpenClProgram::key() const noexcept { return state_->key; }

}  // namespace hotstart::jit
