hotstart_add_test(chain_test
  concealment_test.cpp
  directory_test.cpp
  parcel_test.cpp
  rejection_test.cpp
  remotes_test.cpp
  slow_fetch_test.cpp
  trust_test.cpp
  unsent_test.cpp
  variants_test.cpp
)
hotstart_use_net_module(chain_test)

# By itself, since it needs a process that has yet to load the module.
hotstart_add_test(net_module_test net_module_test.cpp)
hotstart_use_net_module(net_module_test)
