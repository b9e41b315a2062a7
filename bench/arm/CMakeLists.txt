# The program that networks.py runs under qemu. It is static, so that an address names a function.
cmake_minimum_required(VERSION 3.21)
project(tenon-probe LANGUAGES CXX)

set(TENON_WITH_GPU OFF CACHE BOOL "")
add_subdirectory(../.. tenon)
tenon_add_program(probe probe.cpp)
target_link_options(probe PRIVATE -static)
