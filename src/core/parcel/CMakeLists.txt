hotstart_add_layer(
  parcel.cpp
  trust.cpp
)
