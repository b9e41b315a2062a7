# Warnings are private to Tenon's own targets: nothing leaks into a project that links them.
function(tenon_enable_warnings target)
  if(MSVC)
    target_compile_options(${target} PRIVATE /bigobj /W4 $<$<BOOL:${TENON_WARNINGS_AS_ERRORS}>:/WX>)
  else()
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                           $<$<BOOL:${TENON_WARNINGS_AS_ERRORS}>:-Werror>
                           $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
  endif()
endfunction()

# One of the project's own programs, linked against tenon::compiled.
function(tenon_add_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE tenon::compiled)
  tenon_enable_warnings(${target})
endfunction()
