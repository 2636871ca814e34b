cmake_minimum_required(VERSION 3.24)
project(example Fortran)

add_library(layer src/layer.f90)
add_executable(main app/main.f90)
target_link_libraries(main layer)

if(WITH_PACKAGE)
  find_package(fmatmul REQUIRED)
  target_link_libraries(layer PUBLIC fmatmul::fortran)
endif()
