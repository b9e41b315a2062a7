# Installing, CPack's archive, and the bundle of headers that needs only -I. All of them can be moved afterwards.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(dependencies_folder ${CMAKE_INSTALL_INCLUDEDIR}/tenon-dependencies)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tenon)
set(bundle_only COMPONENT bundle EXCLUDE_FROM_ALL)

set_target_properties(tenon-compiled PROPERTIES EXCLUDE_FROM_ALL FALSE EXPORT_NAME compiled)
install(TARGETS tenon tenon-compiled EXPORT tenon INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tenon DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tenon DESTINATION include ${bundle_only})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION . ${bundle_only})
if(TENON_BUILD_CLI)
  install(TARGETS tenon-cli)
endif()

# A dependency is copied only with its licence. The others are looked for where the package is used.
set(uncopied_headers)
foreach(name xsimd protozero flatbuffers opencl vulkan)
  get_property(folder GLOBAL PROPERTY tenon_folder_${name})
  get_property(licenses GLOBAL PROPERTY tenon_licenses_${name})
  if(NOT folder)
    continue()
  endif()
  list(GET tenon_dependency_${name} 0 header)
  string(REGEX REPLACE "/.*" "" subfolder ${header})
  set(headers DIRECTORY ${folder}/${subfolder})
  set(filter)
  if(name STREQUAL "vulkan")
    list(APPEND headers ${folder}/vk_video)
    set(filter OPTIONAL FILES_MATCHING PATTERN *.h) # its C++ bindings take 15 MB
  endif()
  list(APPEND licenses ${TENON_${name}_LICENSE})
  foreach(license IN LISTS licenses)
    # Debian's notices point to the texts that they share.
    file(STRINGS ${license} lines REGEX "/usr/share/common-licenses/")
    string(REGEX MATCHALL "/usr/share/common-licenses/[-A-Za-z0-9.]*[A-Za-z0-9]" shared_texts "${lines}")
    list(APPEND licenses ${shared_texts})
  endforeach()
  list(REMOVE_DUPLICATES licenses)

  if(licenses)
    install(${headers} DESTINATION include ${bundle_only} ${filter})
    install(FILES ${licenses} DESTINATION licenses/${name} ${bundle_only})
  else()
    install(CODE "message(FATAL_ERROR \"The bundle needs the licence of ${name}: set TENON_${name}_LICENSE\")"
            ${bundle_only})
  endif()
  if(licenses AND TENON_INSTALL_DEPENDENCIES)
    install(${headers} DESTINATION ${dependencies_folder} ${filter})
    install(FILES ${licenses} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses/${name})
  else()
    list(APPEND uncopied_headers ${header})
  endif()
endforeach()
install(DIRECTORY DESTINATION ${dependencies_folder})
target_include_directories(tenon INTERFACE $<INSTALL_INTERFACE:${dependencies_folder}>)

configure_file(cmake/tenon-config.cmake.in tenon-config.cmake @ONLY)
# Every release keeps the interface of those before it.
write_basic_package_version_file(tenon-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT tenon NAMESPACE tenon:: FILE tenon-targets.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/tenon-config.cmake ${PROJECT_BINARY_DIR}/tenon-config-version.cmake
        DESTINATION ${package_folder})

function(tenon_add_pkg_config name cflags libs)
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  get_target_property(definitions tenon INTERFACE_COMPILE_DEFINITIONS)
  if(definitions)
    list(JOIN definitions " -D" definitions)
    string(APPEND cflags " -D${definitions}")
  endif()
  if(CMAKE_DL_LIBS)
    string(APPEND libs " -l${CMAKE_DL_LIBS}")
  endif()
  if(TENON_WITH_GPU AND TENON_LINK_GPU_LOADERS)
    string(APPEND libs " -lOpenCL -lvulkan")
  endif()
  configure_file(cmake/tenon.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
tenon_add_pkg_config(tenon "" "")
tenon_add_pkg_config(tenon-compiled "-DTENON_COMPILED" "-L\${pcfiledir}/.. -ltenon")

set(bundle tenon-${PROJECT_VERSION}-headers)
add_custom_target(tenon-bundle
                  COMMAND ${CMAKE_COMMAND} -E rm -rf ${bundle}
                  COMMAND ${CMAKE_COMMAND} --install . --component bundle --prefix ${bundle}
                  COMMAND ${CMAKE_COMMAND} -E tar czf ${bundle}.tar.gz ${bundle}
                  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} VERBATIM)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  include(CPack)
endif()
