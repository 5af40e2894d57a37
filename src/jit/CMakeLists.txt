hotstart_add_layer(
  recipe.cpp
  shared_library.cpp
)
