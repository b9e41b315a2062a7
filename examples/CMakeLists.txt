tenon_add_program(matrix-math matrix_math.cpp)
tenon_add_program(two-layers two_layers.cpp)

add_library(stb-image OBJECT stb_image.cpp)
tenon_use_headers(stb-image PUBLIC stb)

foreach(example read_digits classify_photo detect_objects)
  string(REPLACE _ - target ${example})
  tenon_add_program(${target} ${example}.cpp)
  target_link_libraries(${target} PRIVATE stb-image)
endforeach()
