# Those that are a part of libhotstart.
hotstart_add_layer(
  gpu_source/kernel_inputs.cpp
  gpu_source/kernel_recipe.cpp
  object_store/object_store.cpp
  object_store/proteus_import.cpp
  shared_library/recipe.cpp
  shared_library/shared_library.cpp
)
add_subdirectory(directory)
add_subdirectory(exec)
