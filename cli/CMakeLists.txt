tenon_add_program(tenon-cli main.cpp bench.cpp check.cpp classify.cpp detect.cpp inspect.cpp run.cpp segment.cpp
                  common.cpp drawing.cpp exif.cpp labels.cpp output_files.cpp photo.cpp picture_input.cpp pictures.cpp profile_report.cpp
                  hints.cpp quantize.cpp samples.cpp single_call.cpp single_op.cpp text.cpp)
set_target_properties(tenon-cli PROPERTIES OUTPUT_NAME tenon UNITY_BUILD ${TENON_AS_FEW_FILES} UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(main.cpp photo.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT MSVC)
  # The kernels are in tenon::compiled, so only decoding photos repays a slow compile.
  target_compile_options(tenon-cli PRIVATE -O1)
  set_source_files_properties(photo.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
tenon_use_headers(tenon-cli PRIVATE cli11 json stb)

# Not under TENON_BUILD_BENCHMARKS, since tools/pack_report.sh needs it without Google Benchmark.
tenon_add_program(time-ops ../bench/tools/time_ops.cpp)

# So that they run on a machine with an older compiler's libraries, or none.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  foreach(target tenon-cli time-ops)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  endforeach()
endif()
