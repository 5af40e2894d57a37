#include "adapters/exec/fixture.hpp"
#include "adapters/exec/nvcc_names.hpp"

namespace hotstart::test {
namespace {

class ExecCuda : public ExecTest {
 protected:
  void SetUp() override {
    ExecTest::SetUp();
    put_first_on_path(HOTSTART_TEST_CUDA_BIN);
  }
};

// nvcc's own depfile lists only the headers of the last architecture.
TEST_F(ExecCuda, NvccHitsUntilAHeaderOfAnyArchitectureChanges) {
  write("k.cu", R"(#if __CUDA_ARCH__ == 800
                   #include "n.h"
                   extern "C" __global__ void NAME(int* out) { *out = 1; }
                   #endif)");
  write("n.h", "#define NAME first_kernel\n");
  const std::string command =
      "rm -f k.fatbin; $X --input k.cu --output k.fatbin --depfile k.d -- nvcc -fatbin -MD -MF k.d "
      "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=sm_86 k.cu -o k.fatbin";
  shell(command + "; cp k.fatbin first");
  EXPECT_TRUE(hits(command + " && cmp k.fatbin first"));
  write("n.h", "#define NAME second_kernel\n");
  EXPECT_FALSE(hits(command));
}

TEST_F(ExecCuda, AnAuditOfNvccFindsNoDifference) {
  write("k.cu", "__global__ void k(int* out) { *out = 1; }");
  // The nvcc on PATH may be a script, which is not asked for its files.
  const std::string command =
      std::string(is_traced() ? "$X" : "$X --input k.cu --output k.o") + " -- nvcc -c k.cu -o k.o";
  EXPECT_EQ(attempt(command + "; cp k.o first; HOTSTART_AUDIT=1 " + command).err, "");
  EXPECT_EQ(attempt("cmp first k.o").status, 1);

  // nvcc takes other names if an earlier process with its id has left files behind.
  const std::string litter =
      "for id in $(seq $$ $(($$ + 999))); do printf 'tmp/tmpxft_%08x_00000000 ' $id; done";
  shell("mkdir tmp");
  EXPECT_EQ(attempt("touch $(" + litter + "); TMPDIR=$PWD/tmp HOTSTART_AUDIT=1 " + command).err,
            "");
}

TEST_F(ExecCuda, AnAuditSeesPastTheOrderOfDebugTextsButNotPastOtherCode) {
  const auto object = [&](const std::string& value) {
    write("k.cu", "int f() { return " + value + "; }");
    shell("nvcc -g -c k.cu -o k.o");
    return read_file(top / "k.o");
  };
  const std::string first = object("1");
  std::string reordered = first;
  const std::size_t at = reordered.find("GNU C++");
  ASSERT_NE(at, std::string::npos);
  std::swap(reordered[at], reordered[at + 1]);
  EXPECT_TRUE(exec::without_nvccs_names(reordered) == exec::without_nvccs_names(object("1")));
  EXPECT_FALSE(exec::without_nvccs_names(first) == exec::without_nvccs_names(object("2")));
}

TEST_F(ExecCuda, PtxasHitsUntilItsInputChanges) {
  const std::string command =
      "rm -f k.cubin; $X --input k.ptx --output k.cubin -- ptxas -v -arch=sm_80 k.ptx -o k.cubin";
  for (const std::string name : {"first_kernel", "second_kernel"}) {
    write("k.ptx", ".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry " + name +
                       "() { ret; }\n");
    EXPECT_FALSE(hits(command));
    EXPECT_NE(attempt(command).err.find(name), std::string::npos);
    EXPECT_TRUE(hits(command + " && grep -q " + name + " k.cubin"));
  }
}

}  // namespace
}  // namespace hotstart::test
