hotstart_add_component(orc
  compile.cpp compiler.cpp flags.cpp keys.cpp object_cache.cpp object_entry.cpp)
