// Each host is a directory that stands for its root.

#include "adapters/directory/equipment.hpp"

#include <set>

#include "support/workspace.hpp"

namespace hotstart::directory {
namespace {

class EquipmentTest : public test::Workspace {
 protected:
  void plug(const std::string& host, const std::string& slot, const char* kind, const char* vendor,
            const char* device) {
    const std::string folder = host + "/sys/bus/pci/devices/" + slot;
    write(folder + "/class", kind);
    write(folder + "/vendor", vendor);
    write(folder + "/device", device);
  }
  [[nodiscard]] auto models(const std::string& host) const { return device_models(top / host); }
  [[nodiscard]] auto programs(const std::string& host) const {
    return reachable_programs({"true"}, top / host);
  }
};

TEST_F(EquipmentTest, EachModelOfAcceleratorOrCpuSetsAHostApart) {
  plug("h100", "1", "0x030200", "0x10de", "0x2330");
  plug("a100", "1", "0x030200", "0x10de", "0x20b2");
  plug("mi300", "1", "0x120000", "0x1002", "0x74a1");
  plug("tpu", "1", "0xff0000", "0x1ae0", "0x0063");
  write("l4/proc/driver/nvidia/gpus/1/information", "Model: \t NVIDIA L4\n");
  write("t4/proc/driver/nvidia/gpus/1/information", "Model: \t Tesla T4\n");
  write("cpu1/proc/cpuinfo", "model\t\t: 85\n");
  write("cpu2/proc/cpuinfo", "model\t\t: 106\n");
  std::set<std::vector<std::string>> seen;
  for (const char* host : {"bare", "h100", "a100", "mi300", "tpu", "l4", "t4", "cpu1", "cpu2"}) {
    EXPECT_TRUE(seen.insert(models(host)).second) << host;
  }
}

TEST_F(EquipmentTest, TheNumberOfGpusAndOtherCardsDoNot) {
  plug("a", "1", "0x030200", "0x10de", "0x2330");
  plug("b", "2", "0x030200", "0x10de", "0x2330");
  plug("b", "3", "0x030200", "0x10de", "0x2330");
  plug("b", "4", "0x020000", "0x1d0f", "0xec20");
  write("a/proc/driver/nvidia/gpus/1/information", "Model: \t H100\nGPU UUID: \t a\n");
  write("b/proc/driver/nvidia/gpus/2/information", "Model: \t H100\nGPU UUID: \t b\n");
  EXPECT_EQ(models("a"), models("b"));
}

TEST_F(EquipmentTest, TheChoiceOfGpuCountsOnlyAmongDifferentModels) {
  plug("a", "1", "0x030200", "0x10de", "0x2330");
  plug("a", "2", "0x030000", "0x1a03", "0x2000");
  const auto choice_counts = [&] {
    set_variable("CUDA_VISIBLE_DEVICES", "0");
    const auto first = models("a");
    set_variable("CUDA_VISIBLE_DEVICES", "1");
    return models("a") != first;
  };
  EXPECT_FALSE(choice_counts());
  plug("a", "3", "0x030200", "0x10de", "0x20b2");
  EXPECT_TRUE(choice_counts());
}

TEST_F(EquipmentTest, AGpuThatASandboxHidesIsAskedForItsModel) {
  write("a/dev/nvidiactl", "");
  put_first_on_path("bin");
  std::set<std::vector<std::string>> seen{models("bare")};
  for (const char* answer : {"echo H100", "echo A100", "exit 1"}) {
    write_script("bin/nvidia-smi", answer);
    EXPECT_TRUE(seen.insert(models("a")).second) << answer;
  }
}

TEST_F(EquipmentTest, ATarballInAUsualPlaceCountsByItsContentThoughNothingNamesIt) {
  write("main.c", "int main() { return VERSION; }");
  for (const std::string prefix : {"opt/kit", "usr/local", "usr/local/cuda"}) {
    for (const std::string linking : {"--build-id", "--build-id=none"}) {
      const auto unpack = [&](const std::string& host, const std::string& version) {
        shell("rm -rf " + host + "; bin=" + host + '/' + prefix + "/bin; mkdir -p $bin;" +
              "cc main.c -o $bin/translate -Wl," + linking + " -DVERSION=" + version);
        return programs(host);
      };
      const auto first = unpack("a", "1");
      EXPECT_EQ(unpack("b", "1"), first) << prefix << linking;
      EXPECT_NE(unpack("b", "2"), first) << prefix << linking;
    }
  }
}

TEST_F(EquipmentTest, EveryByteOfALargeProgramWithoutABuildIdCounts) {
  std::string bytes(4 << 20, ' ');
  write_script("a/opt/kit/bin/ptxas", bytes);
  const auto first = programs("a");
  bytes[10'000] = 'x';
  write_script("a/opt/kit/bin/ptxas", bytes);
  EXPECT_NE(programs("a"), first);
}

TEST_F(EquipmentTest, OfTheSystemsOwnProgramsOnlyCompilersCount) {
  put_first_on_path("a/usr/bin");
  write_script("a/usr/bin/gcc", "1");
  const auto first = programs("a");
  write_script("a/usr/bin/vi", "");
  EXPECT_EQ(programs("a"), first);
  write_script("a/usr/bin/gcc", "2");
  EXPECT_NE(programs("a"), first);
}

}  // namespace
}  // namespace hotstart::directory
