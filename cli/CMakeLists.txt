tenon_add_program(tenon-cli main.cpp bench.cpp check.cpp classify.cpp detect.cpp inspect.cpp run.cpp
                  common.cpp drawing.cpp labels.cpp photo.cpp picture_input.cpp profile_report.cpp single_op.cpp text.cpp)
set_target_properties(tenon-cli PROPERTIES OUTPUT_NAME tenon)
tenon_use_headers(tenon-cli PRIVATE cli11 json stb)

# Not under TENON_BUILD_BENCHMARKS, since tools/pack_report.sh needs it without Google Benchmark.
tenon_add_program(time-ops ../bench/time_ops.cpp)

# So that they run on a machine with an older compiler's libraries, or none.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  foreach(target tenon-cli time-ops)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  endforeach()
endif()
