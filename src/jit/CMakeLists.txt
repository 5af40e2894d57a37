hotstart_add_layer(
  object_store.cpp
  proteus_import.cpp
  recipe.cpp
  shared_library.cpp
)
