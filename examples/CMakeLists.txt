tenon_add_program(matrix-math matrix_math.cpp)
tenon_add_program(two-layers two_layers.cpp)

add_library(stb-image OBJECT stb_image.cpp)
tenon_use_headers(stb-image PUBLIC stb)

foreach(example read_digits classify_photo detect_objects)
  string(REPLACE _ - target ${example})
  tenon_add_program(${target} ${example}.cpp)
  target_link_libraries(${target} PRIVATE stb-image)
endforeach()

# Each of these is built if its library is there.
find_package(Eigen3 QUIET NO_MODULE)
if(TARGET Eigen3::Eigen)
  tenon_add_program(with-eigen with_eigen.cpp)
  target_link_libraries(with-eigen PRIVATE Eigen3::Eigen)
endif()

find_path(TENON_OPENCV_INCLUDE_DIR opencv2/core.hpp PATH_SUFFIXES opencv4)
find_library(TENON_OPENCV_CORE opencv_core)
if(TENON_OPENCV_INCLUDE_DIR AND TENON_OPENCV_CORE)
  tenon_add_program(with-opencv with_opencv.cpp)
  target_include_directories(with-opencv SYSTEM PRIVATE ${TENON_OPENCV_INCLUDE_DIR})
  target_link_libraries(with-opencv PRIVATE ${TENON_OPENCV_CORE})
endif()

find_package(OpenMP QUIET)
if(TARGET OpenMP::OpenMP_CXX)
  tenon_add_program(own-threads own_threads.cpp)
  target_link_libraries(own-threads PRIVATE OpenMP::OpenMP_CXX)
endif()
