# The version is written in one installed file, pkg-config's.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/../../pkgconfig/fmatmul.pc" PACKAGE_VERSION REGEX "^Version:")
string(REGEX MATCH "[0-9][0-9.]*" PACKAGE_VERSION "${PACKAGE_VERSION}")

# The exported names are the compilers', so a newer release serves a request for an older one.
if(PACKAGE_VERSION VERSION_GREATER_EQUAL PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
