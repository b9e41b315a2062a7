# The `fuzz` preset builds these, and run.sh runs them.
function(tenon_add_fuzzer name)
  add_executable(fuzz-${name} ${ARGN})
  target_link_libraries(fuzz-${name} PRIVATE tenon::compiled)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endfunction()

tenon_add_fuzzer(npy npy.cpp)
tenon_add_fuzzer(cache cache.cpp)
foreach(format onnx tflite darknet)
  tenon_add_fuzzer(${format} model.cpp mutator.cpp)
  target_compile_definitions(fuzz-${format} PRIVATE TENON_FUZZED_FORMAT=${format})
endforeach()

# Coverage of the kernels' loops would only slow the search.
target_compile_options(fuzz-npy PRIVATE -fsanitize=fuzzer-no-link)
target_compile_options(fuzz-cache PRIVATE -fsanitize=fuzzer-no-link)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/formats.cpp ${PROJECT_SOURCE_DIR}/src/network.cpp
                            TARGET_DIRECTORY tenon-compiled PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)

# It compiles sooner, and a fault comes with its line.
target_compile_options(tenon-compiled PRIVATE -O1 -gline-tables-only)
