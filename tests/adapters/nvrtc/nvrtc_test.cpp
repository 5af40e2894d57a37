#include "hotstart/jit/nvrtc.hpp"

#include <dlfcn.h>

#include "../kernel_contract.hpp"
#include "base/encoding/wire.hpp"
#include "hotstart/detail/build_id.hpp"
#include "support/expect.hpp"
#include "support/log_capture.hpp"

namespace hotstart::test {
namespace {

using jit::NvrtcProgram;
using CudaSource = NvrtcProgram::Source;

CudaSource cuda_source(const Kernel& kernel) {
  return {.text = kernel.preamble + "\n__device__ int value = " + kernel.expression + ";\n",
          .architecture = "compute_90",
          .options = kernel.options};
}

int value_in(const NvrtcProgram& program) {
  constexpr std::string_view kInitializer = " value = ";
  const std::string_view ptx = program.ptx();
  return std::stoi(std::string(ptx.substr(ptx.find(kInitializer)).substr(kInitializer.size())));
}

int evaluate_ptx(Cache& cache, const Kernel& kernel) {
  return value_in(NvrtcProgram(cache, cuda_source(kernel)));
}

INSTANTIATE_TEST_SUITE_P(Nvrtc, KernelContract,
                         ::testing::Values(KernelAdapter{evaluate_ptx, "NVRTC_APPEND_FLAGS",
                                                         "-lineinfo"}));

class NvrtcTest : public KernelTest {
 protected:
  [[nodiscard]] NvrtcProgram program(const CudaSource& source, bool require_hit = false) const {
    Cache cache = open(require_hit);
    return {cache, source};
  }

  [[nodiscard]] Seen load(const CudaSource& source) const {
    Cache cache = open();
    const int value = value_in(NvrtcProgram(cache, source));
    return {value, cache.stats().compiles};
  }

  /// A library with that build ID, which is no NVRTC and so can serve only hits.
  std::string stand_in(const std::string& name, const std::string& build_id) {
    write(name, "");
    shell("gcc -shared -xc /dev/null -Wl,--build-id=" + build_id + " -o " + name);
    return path(name);
  }

  const std::filesystem::path installed = HOTSTART_NVRTC_LIBRARY;
};

TEST_F(NvrtcTest, AHitHasEveryOutputAndNeverLoadsNvrtc) {
  const CudaSource source{.text = R"(
      namespace n { __device__ int count; }
      template <class T> __global__ void fill(T* out) { int never_used; *out = n::count; })",
                          .architecture = "sm_90",
                          .name_expressions = {"fill<float>", "&n::count"}};
  in_new_process([&] { write("cubin", wire::as_text(program(source).cubin())); });
  in_new_process([&] {
    const NvrtcProgram warm = program(source, true);
    EXPECT_EQ(dlopen(installed.c_str(), RTLD_LAZY | RTLD_NOLOAD), nullptr);
    EXPECT_TRUE(wire::as_text(warm.cubin()).starts_with("\177ELF"));
    EXPECT_EQ(wire::as_text(warm.cubin()), read_file("cubin"));
    EXPECT_TRUE(has(warm.ptx(), ".entry _Z4fillIfEvPT_"));
    EXPECT_EQ(std::char_traits<char>::length(&warm.ptx().front()), warm.ptx().size());
    EXPECT_TRUE(warm.ir().empty());
    EXPECT_TRUE(has(warm.log(), "never_used"));
    EXPECT_STREQ(warm.lowered_name("fill<float>"), "_Z4fillIfEvPT_");
    EXPECT_STREQ(warm.lowered_name("&n::count"), "_ZN1n5countE");
    EXPECT_TRUE(
        has(message_of<UsageError>([&] { return warm.lowered_name("fill<int>"); }), "fill<int>"));
  });
}

TEST_F(NvrtcTest, EachFieldOfTheSourceIsInTheKey) {
  in_new_process([&] {
    CudaSource source = cuda_source({"#include <value.h>"});
    source.headers = {{"value.h", "#define VALUE 7"}};
    EXPECT_EQ(load(source), compiled(7));
    EXPECT_TRUE(program(source, true).cubin().empty());
    std::vector<CudaSource> others(5, source);
    others[0].architecture = "compute_80";
    others[1].headers["value.h"] = "#define VALUE 8";
    others[2].headers["other.h"] = "";
    others[3].name_expressions = {"&value"};
    others[4].name = "other.cu";
    for (const CudaSource& other : others) EXPECT_THROW((void)program(other, true), MissError);
  });
}

TEST_F(NvrtcTest, LinkTimeOptimizationGivesIr) {
  in_new_process([&] {
    CudaSource source = cuda_source({"", "1", {"-dlto"}});
    source.architecture = "sm_90";
    EXPECT_FALSE(program(source).ir().empty());
    EXPECT_FALSE(program(source, true).ir().empty());
  });
}

TEST_F(NvrtcTest, FindsTheHeadersOfNamesForcedIncludesAndEachFormOfOption) {
  const std::vector<std::string> files{"src/a.h",  "lib/b.h",        "c.h",
                                       "long/d.h", "with space/e.h", "long/f.stdh"};
  const auto define = [&](std::size_t i, int value) {
    write(files[i], "#define V" + std::to_string(i) + ' ' + std::to_string(value) + '\n');
  };
  for (std::size_t i = 0; i < files.size(); ++i) define(i, 1);
  CudaSource source = cuda_source(
      {"#include \"a.h\"\n#include \"lib/memory.h\"\n#include <d.h>\n#include E\n#include <f>",
       "V0 + V1 + V2 + V3 + V4 + V5",
       {"--pre-include=c.h", "--include-path", "long", " -I with space",
        "--define-macro=E=<e.h>"}});
  source.name = "src/kernel.cu";
  source.headers = {{"lib/memory.h", "#include \"b.h\""}};
  in_new_process([&] {
    EXPECT_EQ(load(source), compiled(6));
    for (std::size_t i = 0; i < files.size(); ++i) {
      define(i, 2);
      EXPECT_THROW((void)program(source, true), MissError) << files[i];
      define(i, 1);
    }
    EXPECT_EQ(load(source), hit(6));
  });
}

TEST_F(NvrtcTest, TheToolkitsOwnHeadersCanBeCached) {
  const std::string toolkit = HOTSTART_TEST_CUDA_INCLUDE;
  const CudaSource source = cuda_source({"#include <cuda_fp16.h>\n#include <cuda/std/type_traits>",
                                         "sizeof(cuda::std::remove_pointer_t<__half*>)",
                                         {"-I" + toolkit, "-I" + toolkit + "/cccl"}});
  in_new_process([&] {
    LogCapture log;
    EXPECT_EQ(load(source), compiled(2));
    std::filesystem::current_path("cache");
    EXPECT_EQ(load(source), hit(2));
    EXPECT_EQ(log.warnings(), std::vector<std::string>{});
  });
}

TEST_F(NvrtcTest, APrecompiledHeaderMayBeStaleSoItsResultIsNotStored) {
  in_new_process([&] {
    LogCapture log;
    EXPECT_EQ(load(cuda_source({"", "3", {"--pch"}})).first, 3);
    EXPECT_TRUE(log.mentions("precompiled header"));
    EXPECT_EQ(open().stats().entries, 0U);
  });
}

TEST_F(NvrtcTest, ARejectedProgramIsCompiledAgain) {
  in_new_process([&] {
    const CudaSource source = cuda_source({"", "4"});
    open().reject(program(source).key(), "the driver refused it");
    EXPECT_EQ(load(source), compiled(4));
    EXPECT_EQ(load(source), hit(4));
  });
}

TEST_F(NvrtcTest, TheKeyHasNvrtcsBuildAndNotItsPlace) {
  CudaSource source = cuda_source({"", "5"});
  in_new_process([&] { EXPECT_EQ(load(source), compiled(5)); });
  in_new_process([&] {
    const std::string soname = installed.filename();
    stand_in("other/lib64/" + soname, "0x0123456789abcdef");
    set_variable("LD_LIBRARY_PATH", std::nullopt);
    set_variable("CUDA_HOME", path("other"));
    EXPECT_THROW((void)program(source, true), MissError);
    EXPECT_TRUE(has(message_of<Error>([&] { return program(source); }), "has no nvrtcVersion"));

    source.library = stand_in("moved/" + soname, "0x" + detail::build_id_of(installed));
    EXPECT_EQ(load(source), hit(5));
    source.library = stand_in("anonymous/" + soname, "none");
    EXPECT_THROW((void)program(source, true), MissError);
  });
}

TEST_F(NvrtcTest, ALibraryThatIsReplacedWhileLoadedStoresNothing) {
  in_new_process([&] {
    LogCapture log;
    CudaSource source = cuda_source({"", "6"});
    source.library = path("libnvrtc.so");
    std::filesystem::create_symlink(installed, source.library);
    EXPECT_EQ(load(source), compiled(6));
    std::filesystem::rename(stand_in("upgrade.so", "0x0123456789abcdef"), source.library);
    EXPECT_EQ(load(source).first, 6);
    EXPECT_TRUE(log.mentions("has been replaced"));
    EXPECT_EQ(open().stats().entries, 1U);
  });
}

TEST_F(NvrtcTest, MisuseNamesItsCause) {
  const auto error_of = [&](const CudaSource& source) {
    return message_of<Error>([&] { return program(source); });
  };
  in_new_process([&] {
    EXPECT_TRUE(has(error_of({"", ""}), "Source::architecture"));
    EXPECT_TRUE(has(error_of({"", "sm_1"}), "--gpu-architecture"));
    EXPECT_TRUE(
        has(error_of({.text = "", .architecture = "sm_90", .name_expressions = {"nowhere"}}),
            "nowhere"));
    EXPECT_TRUE(
        has(error_of({.text = "", .architecture = "sm_90", .library = "gone.so"}), "gone.so"));
    EXPECT_TRUE(
        has(error_of({.text = "", .architecture = "sm_90", .library = write("text.so", "text")}),
            "cannot load NVRTC"));
  });
}

}  // namespace
}  // namespace hotstart::test
