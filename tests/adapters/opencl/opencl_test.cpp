#include "hotstart/jit/opencl.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "../kernel_contract.hpp"
#include "support/expect.hpp"
#include "support/log_capture.hpp"

namespace hotstart::test {
namespace {

using jit::OpenClProgram;

void require(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

/// PoCL's devices, in one context for the life of the process.
struct Pocl {
  Pocl() {
    cl_platform_id platform = nullptr;
    require(clGetPlatformIDs(1, &platform, nullptr));
    cl_uint count = 0;
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices.data(), &count));
    cl_int status = CL_SUCCESS;
    context = clCreateContext(nullptr, count, devices.data(), nullptr, nullptr, &status);
    require(status);
  }

  std::array<cl_device_id, 2> devices{};
  cl_context context;
};

const Pocl& pocl() {
  static const Pocl opened;
  return opened;
}

OpenClProgram build(Cache& cache, const Kernel& kernel, std::size_t device = 0) {
  OpenClProgram::Source source{
      kernel.preamble + "\nkernel void f(global int* out) { *out = " + kernel.expression + "; }"};
  for (const std::string& option : kernel.options) source.options += option + ' ';
  return {cache, pocl().context, pocl().devices.at(device), source};
}

int run(const OpenClProgram& program, std::size_t device = 0) {
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(program.get(), "f", &status);
  require(status);
  cl_command_queue queue =
      clCreateCommandQueue(pocl().context, pocl().devices.at(device), 0, nullptr);
  int value = 0;
  cl_mem out = clCreateBuffer(pocl().context, CL_MEM_WRITE_ONLY, sizeof value, nullptr, nullptr);
  require(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&out)));
  const std::size_t one = 1;
  require(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr));
  require(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof value, &value, 0, nullptr, nullptr));
  clReleaseMemObject(out);
  clReleaseCommandQueue(queue);
  clReleaseKernel(kernel);
  return value;
}

int evaluate_on_pocl(Cache& cache, const Kernel& kernel) { return run(build(cache, kernel)); }

INSTANTIATE_TEST_SUITE_P(OpenCl, KernelContract,
                         ::testing::Values(KernelAdapter{evaluate_on_pocl, "POCL_EXTRA_BUILD_FLAGS",
                                                         "-g"}));

class OpenClTest : public KernelTest {};

TEST_F(OpenClTest, ABinaryThatTheDriverRefusesIsRejectedAndRebuilt) {
  in_new_process([&] {
    LogCapture log;
    const Kernel kernel{"#warning mind the gap", "8"};
    Cache first = open();
    const Key key = build(first, kernel).key();
    first.put(key, {{"binary", std::string(4096, 'x')}, {"log", ""}});

    Cache second = open();
    EXPECT_EQ(run(build(second, kernel)), 8);
    EXPECT_EQ(second.stats().rejections, 1U);
    EXPECT_EQ(second.stats().compiles, 1U);
    EXPECT_TRUE(log.mentions("CL_INVALID_BINARY"));

    Cache third = open(true);
    const OpenClProgram warm = build(third, kernel);
    EXPECT_EQ(run(warm), 8);
    EXPECT_TRUE(has(warm.log(), "mind the gap"));
  });
}

TEST_F(OpenClTest, ReleasingOneProgramLeavesAnotherOfTheSameBinaryWhole) {
  in_new_process([&] {
    Cache cache = open();
    std::optional<OpenClProgram> cold = build(cache, {"", "9"});
    const OpenClProgram warm = build(cache, {"", "9"});
    const std::size_t unpacked = files_below(path("pocl")).size();
    cold.reset();
    const auto left = files_below(path("pocl"));
    EXPECT_LT(left.size(), unpacked);
    EXPECT_TRUE(
        std::ranges::any_of(left, [](const auto& file) { return file.filename() == "f.so"; }));
    EXPECT_EQ(run(warm), 9);
  });
}

TEST_F(OpenClTest, EachDeviceOfAContextHasItsOwnBinary) {
  set_variable("POCL_DEVICES", "basic pthread");
  in_new_process([&] {
    Cache cache = open();
    for (const std::size_t device : {1, 0, 1, 0}) {
      EXPECT_EQ(run(build(cache, {"", "10"}, device), device), 10);
    }
    EXPECT_EQ(cache.stats().compiles, 2U);
    EXPECT_EQ(cache.stats().hits, 2U);
    EXPECT_EQ(cache.stats().rejections, 0U);
  });
}

TEST_F(OpenClTest, FindsHeadersThroughAVariablesOptionsAndIncludeNext) {
  set_variable("POCL_EXTRA_BUILD_FLAGS", "-Iextra");
  write("first/a.h", "#include_next <a.h>\n");
  write("second/a.h", "#define A 1\n");
  write("extra/b.h", "#define B 10\n");
  const Kernel kernel{"#include <a.h>\n#include <b.h>", "A + B", {"-Ifirst", "-I  second"}};
  in_new_process([&] {
    Cache cache = open();
    EXPECT_EQ(run(build(cache, kernel)), 11);
    Cache strict = open(true);
    write("extra/b.h", "#define B 20\n");
    EXPECT_THROW(build(strict, kernel), MissError);
    write("extra/b.h", "#define B 10\n");
    EXPECT_EQ(run(build(strict, kernel)), 11);
    write("second/a.h", "#define A 2\n");
    EXPECT_THROW(build(strict, kernel), MissError);
  });
}

/// With a copy of PoCL, which finds its own files from its library.
class OpenClBuiltins : public KernelTest {
 protected:
  void SetUp() override {
    KernelTest::SetUp();
    shell(R"sh(
      library=$(readlink -e $(gcc -print-file-name=libpocl.so.2)); folder=$(dirname $library)
      mkdir -p kit/lib/own kit/share vendors
      cp $library kit/lib/own; ln -s $folder/pocl kit/lib/own; cp -r $folder/../../share/pocl kit/share
      ls $PWD/kit/lib/own/libpocl* > vendors/pocl.icd)sh");
    set_variable("OCL_ICD_VENDORS", path("vendors"));
    set_variable("HOTSTART_DIR", path("cache"));
    set_variable("POCL_KERNEL_CACHE", "1");
  }
};

TEST_F(OpenClBuiltins, AnEditToAHeaderThatTheDriverIncludesByItselfIsSeen) {
  for (const std::string value : {"1", "2"}) {
    shell("echo '#undef OWN\n#define OWN " + value + "' >> kit/share/pocl/include/_kernel.h");
    EXPECT_EQ(shell(VALUE_PROGRAM " OWN"), value + " 1");
    EXPECT_EQ(shell(VALUE_PROGRAM " OWN"), value + " 0");
  }
}

TEST_F(OpenClBuiltins, OtherBitcodeIsAMissInTheDriversOwnCacheToo) {
  EXPECT_EQ(shell(VALUE_PROGRAM " 3"), "3 1");
  shell("for file in kit/share/pocl/*.bc; do head -c 4 /dev/zero >> $file; done");
  EXPECT_EQ(shell(VALUE_PROGRAM " 3"), "3 1");
  EXPECT_EQ(shell("find pocl -name program.bc | wc -l"), "2\n");
}

TEST_F(OpenClBuiltins, NothingIsStoredIfTheDriverMayHoldOlderBitcode) {
  in_new_process([&] {
    LogCapture log;
    Cache cache = open();
    EXPECT_EQ(run(build(cache, {"", "4"})), 4);
    EXPECT_EQ(cache.stats().entries, 0U);
    EXPECT_TRUE(log.mentions("has changed since this process started"));
  });
}

TEST_F(OpenClTest, ABadContextOrDeviceIsMisuseAndCostsNoEntry) {
  in_new_process([&] {
    Cache cache = open();
    const OpenClProgram::Source source{"kernel void f() {}"};
    const OpenClProgram stored(cache, pocl().context, pocl().devices[0], source);
    EXPECT_THROW(OpenClProgram(cache, nullptr, pocl().devices[0], source), UsageError);
    EXPECT_THROW(OpenClProgram(cache, pocl().context, nullptr, source), UsageError);
    EXPECT_EQ(cache.stats().entries, 1U);
  });
}

}  // namespace
}  // namespace hotstart::test
