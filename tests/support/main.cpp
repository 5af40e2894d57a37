// Every test runs with a home and a temporary directory of its own, and with none of the
// developer's settings or accounts. No cloud's metadata service is asked.

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "support/temp_dir.hpp"

int main(int argc, char** argv) {
  std::vector<std::string> inherited;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string text = *variable;
    for (const char* const start : {"AWS_", "CLOUDSDK_", "DOCKER_", "GCE_", "GOOGLE_", "HF_",
                                    "HOTSTART_", "STORAGE_", "XDG_"}) {
      if (text.starts_with(start)) inherited.push_back(text.substr(0, text.find('=')));
    }
  }
  for (const std::string& name : inherited) unsetenv(name.c_str());
  setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  setenv("NO_GCE_CHECK", "true", 1);

  const hotstart::test::TempDir home;
  setenv("HOME", home.path().c_str(), 1);
  setenv("TMPDIR", home.path().c_str(), 1);
  hotstart::test::write_file(home / ".config/hotstart/config.toml", "");
  setenv("RC_PARAMS", "seed=1 max_success=200", 0);

  ::testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
