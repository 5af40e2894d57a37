hotstart_add_test(chain_test directory_test.cpp parcel_test.cpp remotes_test.cpp trust_test.cpp)
hotstart_use_net_module(chain_test)
