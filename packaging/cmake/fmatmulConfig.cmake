# Defines the targets fmatmul::fmatmul, the library and its header, and fmatmul::fortran, which adds the
# Fortran module. All paths are relative to this file, so the tree can move.

get_filename_component(_fmatmul_lib "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
get_filename_component(_fmatmul_prefix "${_fmatmul_lib}" DIRECTORY)

if(NOT TARGET fmatmul::fmatmul)
  add_library(fmatmul::fmatmul STATIC IMPORTED)
  # Without -u, the linker passes over the archive when it comes before the code that uses MATMUL.
  set_target_properties(fmatmul::fmatmul PROPERTIES
    IMPORTED_LOCATION "${_fmatmul_lib}/libfmatmul.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_fmatmul_prefix}/include"
    INTERFACE_LINK_OPTIONS "-Wl,-u,fmatmul_assign"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS};pthread;m")

  get_filename_component(_fmatmul_compiler "${CMAKE_Fortran_COMPILER}" REALPATH)
  get_filename_component(_fmatmul_compiler "${_fmatmul_compiler}" NAME)
  # An MPI compiler command has another name, and may well run fmatmul-flang.
  if(CMAKE_Fortran_COMPILER_ID STREQUAL "LLVMFlang"
     AND CMAKE_Fortran_COMPILER_VERSION VERSION_GREATER_EQUAL 20
     AND _fmatmul_compiler MATCHES "^flang")
    message(WARNING
      "flang ${CMAKE_Fortran_COMPILER_VERSION} expands MATMUL inline when it optimises, and then never "
      "calls fmatmul. Configure a fresh build folder with FC=${_fmatmul_prefix}/bin/fmatmul-flang")
  endif()
endif()

# A module file suits one compiler only, so the project compiles the module, if a target needs it.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET fmatmul::fortran)
  if(NOT TARGET fmatmul_module)
    set(_fmatmul_modules "${CMAKE_CURRENT_BINARY_DIR}/fmatmul_module")
    file(MAKE_DIRECTORY "${_fmatmul_modules}")
    add_library(fmatmul_module STATIC EXCLUDE_FROM_ALL "${_fmatmul_prefix}/share/fmatmul/fortran/src/fmatmul.F90")
    set_target_properties(fmatmul_module PROPERTIES
      Fortran_FORMAT FREE
      Fortran_MODULE_DIRECTORY "${_fmatmul_modules}"
      POSITION_INDEPENDENT_CODE ON)
    target_include_directories(fmatmul_module INTERFACE "${_fmatmul_modules}")
    target_link_libraries(fmatmul_module PUBLIC fmatmul::fmatmul)
    # These follow the project's own flags, and undo what the module cannot be compiled with.
    if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
      target_compile_options(fmatmul_module PRIVATE -std=gnu -funderscoring -fno-second-underscore -w)
    else()
      target_compile_options(fmatmul_module PRIVATE -funderscoring -w)
    endif()
  endif()
  # Imported, so that a project can export a library that links to it.
  add_library(fmatmul::fortran INTERFACE IMPORTED)
  set_target_properties(fmatmul::fortran PROPERTIES INTERFACE_LINK_LIBRARIES fmatmul_module)
endif()

unset(_fmatmul_compiler)
unset(_fmatmul_lib)
unset(_fmatmul_modules)
unset(_fmatmul_prefix)
